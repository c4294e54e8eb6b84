"""Separates a line's layout from its translatable text, and puts the two together again."""
