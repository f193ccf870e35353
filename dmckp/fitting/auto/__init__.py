"""The model with nothing to tune: a Gaussian process on merged rows, calibrated on its held-out outputs."""
