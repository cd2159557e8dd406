"""Train, score and study, written once for every subject."""
