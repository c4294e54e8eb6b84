"""Checks a translation against its source for lost or changed facts."""
