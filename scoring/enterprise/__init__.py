"""Self-discipline scores and grades of firms."""
