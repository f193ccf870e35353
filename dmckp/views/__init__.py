"""Datasets, and the kernels that are made of their columns."""
