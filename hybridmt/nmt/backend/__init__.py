"""The PyTorch implementation of networks, training and search. Only `nmt.engine` imports it."""
