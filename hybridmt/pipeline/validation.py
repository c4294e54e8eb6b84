"""Checks a training run's inputs up front, so that a mistake does not cost minutes of work."""

from hybridmt.errors import InputError
from hybridmt.formats.corpus_files import FileGroups
from hybridmt.formats.moses_ini import MosesIni
from hybridmt.nmt.engine import detect_device
from hybridmt.pipeline.settings import TrainSettings
from hybridmt.pipeline.stages.corpus import is_plain_pair
from hybridmt.pipeline.stages.oov import read_dictionary_entries
from hybridmt.pipeline.stages.subwords import read_user_bpe_codes
from hybridmt.runtime.settings import Runtime
from hybridmt.smt.from_ini import locate_feature_files, parse_model
from hybridmt.smt.moses_process import find_program
from hybridmt.storage.checksums import hash_text_file
from hybridmt.storage.files import require_equal_line_counts
from hybridmt.text.tokenizer import Tokenizer


def validate_inputs(groups: FileGroups, settings: TrainSettings, runtime: Runtime) -> None:
    """Raise `HybridMTError` if the corpus files `groups`, or anything that `settings` or
    `runtime` names, cannot be used.
    """
    if not settings.is_pretokenized:
        for language in settings.languages or ():
            Tokenizer(language)  # raises if the language's extra is missing
    if settings.alignment is not None:
        if not is_plain_pair(groups):
            raise InputError("--alignment goes with one source file and one target file")
        source_path = groups[0][0]
        _, line_count = hash_text_file(source_path, settings.encoding)
        _, link_line_count = hash_text_file(settings.alignment, settings.encoding)
        require_equal_line_counts(source_path, line_count, settings.alignment, link_line_count)
    read_dictionary_entries(settings)
    read_user_bpe_codes(settings)
    if runtime.moses_bin is not None:
        find_program(runtime.moses_bin)
    if settings.moses_ini is not None:
        ini = MosesIni.read(settings.moses_ini)
        if runtime.moses_bin is None:
            parse_model(ini)
            locate_feature_files(ini)
    if settings.trains_networks and runtime.device != "auto":
        detect_device(runtime.device, runtime.threads)
