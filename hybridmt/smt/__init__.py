"""Phrase-based statistical translation: word alignment, phrase extraction, decoding, tuning."""
