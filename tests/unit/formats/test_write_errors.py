"""The writers of memory-mapped formats report a full disk as an OSError."""

import pytest
from support.samples import generate_sentences
from support.write_failures import limit_file_size

from hybridmt.formats.kenlm_binary import write_probing_model
from hybridmt.formats.phrase_table import index_text_table
from hybridmt.lm.estimation import estimate_language_model
from hybridmt.text.corpus import Corpus

MAX_FILE_BYTES = 500


def assert_full_disk_is_reported(write_output, path):
    with pytest.raises(OSError, match="free disk space") as raised, limit_file_size(MAX_FILE_BYTES):
        write_output(path)
    assert raised.value.filename == str(path)
    assert list(path.parent.iterdir()) == []


def test_language_model_writer_reports_full_disk(tmp_path):
    model = estimate_language_model(Corpus.from_sentences(generate_sentences(1)), 3)
    assert_full_disk_is_reported(lambda path: write_probing_model(model, path), tmp_path / "lm.bin")


def test_phrase_table_writer_reports_full_disk(tmp_path):
    text_path = tmp_path / "phrase-table"
    text_path.write_text("".join(f"a{index} ||| b ||| 0.5\n" for index in range(100)))
    directory = tmp_path / "output" / "table"
    assert_full_disk_is_reported(lambda path: index_text_table(text_path, path), directory)
