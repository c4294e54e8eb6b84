"""The networks, for any array library. Nothing here imports PyTorch."""
