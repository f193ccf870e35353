"""The stack as a zarr cube: its format, building, cache and sources."""
