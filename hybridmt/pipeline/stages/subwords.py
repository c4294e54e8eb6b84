"""The stage `subwords`: BPE merges, and each language's subword vocabulary."""

from pathlib import Path

from hybridmt.pipeline.context import TrainingContext
from hybridmt.pipeline.settings import TrainSettings
from hybridmt.pipeline.stage_cache import Stage
from hybridmt.progress import ProgressCallback
from hybridmt.resources.layout import BPE_CODES_FILE
from hybridmt.storage.array_store import ArrayStoreWriter
from hybridmt.storage.files import read_lines
from hybridmt.text.subwords import (
    count_words,
    learn_bpe_codes,
    select_subword_vocabularies,
    validate_bpe_codes,
)

_MERGES_PER_ROOT_TOKEN = 4
_MAX_DEFAULT_MERGES = 32_000


def choose_merge_count(token_count: int) -> int:
    """Return the default number of merges, which grows with the square root of `token_count`."""
    return int(min(round(_MERGES_PER_ROOT_TOKEN * token_count**0.5), _MAX_DEFAULT_MERGES))


def read_user_bpe_codes(settings: TrainSettings) -> str | None:
    """Return the validated content of the codes file that `settings` names, if any."""
    path = settings.bpe_codes
    return validate_bpe_codes(read_lines(path, settings.encoding), path) if path else None


def define_subwords_stage(context: TrainingContext) -> Stage:
    """Return the stage that learns subwords from the corpus of `context`, or applies a user's."""
    user_codes = read_user_bpe_codes(context.settings)
    merge_count = context.settings.merges

    def build(directory: Path, _: ProgressCallback) -> None:
        corpora = context.corpus.load_corpora()
        is_training = ~context.corpus.is_held_out
        if not is_training.all():
            corpora = (
                corpora[0].select_sentences(is_training),
                corpora[1].select_sentences(is_training),
            )
        counts = count_words(corpora)
        codes = user_codes or learn_bpe_codes(
            counts, merge_count or choose_merge_count(counts.total())
        )
        (directory / BPE_CODES_FILE).write_text(codes, "utf-8")
        source, target = select_subword_vocabularies(codes, corpora)
        store = ArrayStoreWriter(directory)
        store.write_words("source", source)
        store.write_words("target", target)
        store.write_header()

    inputs = [context.text_stage, user_codes or merge_count]
    return Stage("subwords", inputs, build, "Learning subwords")
