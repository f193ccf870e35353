"""Distributed, out-of-core multiple kernel learning."""
