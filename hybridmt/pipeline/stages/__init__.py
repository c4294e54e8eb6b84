"""The stages of training. Each function returns a `Stage`, and builds nothing itself."""
