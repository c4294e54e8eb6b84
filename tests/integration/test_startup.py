"""The modules that a one-line translation loads, on which its start-up time depends."""

import subprocess
import sys

from support.paths import STORED_MODEL_DIRECTORY

UNUSED_MODULES = """torch lxml sacrebleu subword_nmt hybridmt.filters.moses hybridmt.smt.training
    hybridmt.smt.tuning hybridmt.smt.export hybridmt.formats.glossaries hybridmt.systems.consistency
    hybridmt.translation.external_engine""".split()


def test_plain_translation_imports_no_training_or_file_format_modules():
    command_line = ["translate", "--model", str(STORED_MODEL_DIRECTORY), "--device", "cpu"]
    script = (
        "import sys\n"
        "from hybridmt.cli.main import main\n"
        f"assert main({[*command_line, '--system', 'hybrid']}) == 0\n"
        f"print([name for name in {UNUSED_MODULES} if name in sys.modules])"
    )
    output = subprocess.check_output([sys.executable, "-c", script], input="Das Rohr.\n", text=True)
    translation, loaded_modules = output.splitlines()
    assert translation
    assert loaded_modules == "[]"
