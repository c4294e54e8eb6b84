"""Phrase frequencies and branching entropy."""
