"""The filters that run before and after a Moses decoder, and the analysis of its input."""
