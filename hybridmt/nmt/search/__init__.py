"""Beam search, for any array library. Nothing here imports PyTorch."""
