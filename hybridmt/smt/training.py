"""Trains an untuned phrase-based model from a word-aligned corpus."""

from pathlib import Path

from hybridmt.formats.alignment import AlignedCorpus
from hybridmt.formats.kenlm_binary import write_probing_model
from hybridmt.lm.estimation import DEFAULT_LM_ORDER, estimate_language_model
from hybridmt.smt.from_ini import build_untuned_model
from hybridmt.smt.model import SmtModel
from hybridmt.smt.phrases import DEFAULT_DISCOUNT, DEFAULT_MAX_PHRASE_LENGTH, extract_phrase_table
from hybridmt.text.corpus import Corpus


def train_language_model(corpus: Corpus, path: Path, order: int = DEFAULT_LM_ORDER) -> None:
    """Estimate a language model of `order` from `corpus`, and write a KenLM binary to `path`."""
    write_probing_model(estimate_language_model(corpus, order), path)


def train_phrase_model(
    corpus: AlignedCorpus,
    table_directory: Path,
    language_model_path: Path,
    *,
    max_phrase_length: int = DEFAULT_MAX_PHRASE_LENGTH,
    language_model_order: int = DEFAULT_LM_ORDER,
) -> SmtModel:
    """Build a phrase table and a language model from `corpus`, and return an untuned model.

    The table, with discounted counts and phrases of up to `max_phrase_length` tokens, is written
    to `table_directory`. The target language model, of `language_model_order`, is written to
    `language_model_path`, whose parent directory must exist.
    """
    extract_phrase_table(
        corpus, table_directory, max_length=max_phrase_length, discount=DEFAULT_DISCOUNT
    )
    train_language_model(corpus.target, language_model_path, language_model_order)
    return build_untuned_model(table_directory, language_model_path)
