"""Compiled kernels. Their sources are under cython/hybridmt/_native."""
