"""Comparison of systems on a test set: scores, reports and human evaluation."""
