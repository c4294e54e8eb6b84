"""File access, atomic and protected outputs, array stores, checksums and the build cache."""
