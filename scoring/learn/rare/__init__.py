"""Classifiers of rare events: the published cost-sensitive forest, and a blend."""
