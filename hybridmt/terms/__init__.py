"""Term selection, candidate translations, glossary matching and term restoration."""
