"""Execution resources: runtime settings, process pools, Dask clusters and garbage collection."""
