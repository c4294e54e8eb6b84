"""The layout of a model directory, and the data that is loaded from it."""
