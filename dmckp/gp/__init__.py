"""Gaussian processes, on arrays alone. A process is built from kernel terms, a likelihood and an inference method."""
