"""Multiclass decomposition and warm-started grid search, shared by models and experiments."""
