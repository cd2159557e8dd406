"""The schema, and everything that reads or writes it."""
