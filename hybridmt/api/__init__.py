"""The public Python API, which composes all lower layers."""
