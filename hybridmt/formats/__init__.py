"""File formats: corpora, alignments, glossaries, documents, and the formats of Moses and KenLM."""
