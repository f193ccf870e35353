"""Compiling inner loops, and keeping them open to Ctrl-C."""
