"""Neural machine translation over token ids. `engine` is the interface to the PyTorch `backend`."""
