"""The stored form of a model, and its evaluator."""
