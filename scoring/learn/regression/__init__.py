"""TenrepNN: base learners on subsets, and a network that predicts their residuals."""
