"""The model with nothing to tune: a Gaussian process on `ColumnWeighted` kernels, for numbers and for classes."""
