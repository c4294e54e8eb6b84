"""Prints a model's BLEU without a glossary, and with the unedited output of `terms` as one.

python benchmarks/term_lists.py MODEL SYSTEM TERM_LIST TEST_SOURCE TEST_TARGET
"""

import sys

from sacrebleu.metrics import BLEU

import hybridmt
from hybridmt.storage.files import read_lines

ENTRY_COUNTS = (0, 100, 1000)


def main(model_directory, system, term_list_path, source_path, target_path):
    """Print the BLEU of `system` with the first entries of the glossary `term_list_path`."""
    model = hybridmt.load(model_directory)
    entries = hybridmt.Glossary.read(term_list_path, languages=model.languages).entries
    sources, references = list(read_lines(source_path)), list(read_lines(target_path))
    bleu = BLEU(trg_lang=model.languages[1], references=[references])
    for entry_count in ENTRY_COUNTS:
        glossary = hybridmt.Glossary(entries[:entry_count]) if entry_count else None
        translations = model.translate(sources, system=system, glossary=glossary)
        score = bleu.corpus_score(list(map(str, translations)), None).score
        print(f"{min(entry_count, len(entries)):5} entries: BLEU {score:.2f}", flush=True)


if __name__ == "__main__":
    if len(sys.argv) != 6:
        sys.exit(__doc__)
    main(*sys.argv[1:])
