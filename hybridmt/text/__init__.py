"""Tokenization, vocabularies, subwords, recasing and detokenization."""
