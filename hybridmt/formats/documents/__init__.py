"""Readers and rewriters of documents and bilingual files, one module for each format."""
