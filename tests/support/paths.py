"""Directories that tests read."""

from pathlib import Path

ROOT_DIRECTORY = Path(__file__).resolve().parents[2]
DATA_DIRECTORY = ROOT_DIRECTORY / "tests" / "data"
SHARED_DIRECTORY = ROOT_DIRECTORY.parent / "shared"
STORED_MODEL_DIRECTORY = DATA_DIRECTORY / "format1" / "model"
"""A toy German-English model with all seven systems, for tests that only read it."""
