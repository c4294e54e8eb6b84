"""Finds the spans of a segment that must come out exactly, such as numbers and placeholders."""
