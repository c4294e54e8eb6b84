"""Translation quality metrics and their significance tests."""
