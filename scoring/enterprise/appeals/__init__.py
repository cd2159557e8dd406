"""Appeals: what a firm's grade would be, its ways up, and the notice that it is handed."""
