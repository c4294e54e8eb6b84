"""The array operations on which networks and search are written, and their CPU implementation."""
