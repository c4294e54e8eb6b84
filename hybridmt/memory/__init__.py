"""Translation memories: stored pairs, their indexes, and the updates of a model."""
