"""The translation systems, which translate tokenized sentences, and their registry."""
