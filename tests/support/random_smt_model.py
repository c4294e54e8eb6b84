"""A small phrase-based model with random scores, stored in Moses's file formats."""

import random
from collections import namedtuple

from hybridmt.formats.arpa import write_arpa
from hybridmt.formats.moses_ini import MosesIni, format_weights
from hybridmt.lm.estimation import estimate_language_model
from hybridmt.smt.from_ini import load_ini
from hybridmt.storage.atomic import open_atomic_output
from hybridmt.text.corpus import Corpus
from support.samples import generate_sentences

DISTORTION_LIMIT = 3
MAX_SOURCE_LENGTH = 2
LANGUAGE_MODEL_ORDERS = {"L": 2, "M": 4}

# Columns are those of monotone, swap, discontinuous right and discontinuous left.
ReorderingLayout = namedtuple("ReorderingLayout", "score_count backward_columns forward_columns")
REORDERING_LAYOUTS = {
    "wbe-msd-bidirectional-fe-allff": ReorderingLayout(6, (0, 1, 2, 2), (3, 4, 5, 5)),
    "phrase-mslr-backward-fe": ReorderingLayout(4, (0, 1, 3, 2), None),
    "wbe-monotonicity-forward-fe": ReorderingLayout(2, None, (0, 1, 1, 1)),
}

INI_TEMPLATE = """[mapping]
0 T 0
{second_path_index} T 1
[distortion-limit]
{distortion_limit}
[feature]
UnknownWordPenalty
WordPenalty
PhrasePenalty
Distortion
PhraseDictionaryMemory name=B num-features=4 path=B.table
PhraseDictionaryMemory name=A num-features=2 path=A.table
LexicalReordering name=R type={reordering_type} path=R.table
KENLM name=L path=L.arpa
KENLM name=M path=M.arpa
[weight]
{weights}
"""


class RandomSmtModel:
    """Phrase tables B and A, reordering table R and language models L and M, in `directory`.

    With `is_single_path`, both tables are on one decoding path, so a pair must be in both. Source
    words are "f0", "f1" and so on. `model` is the result of loading the files.
    """

    def __init__(
        self,
        directory,
        seed,
        reordering_type="wbe-msd-bidirectional-fe-allff",
        is_single_path=False,
    ):
        rng = random.Random(seed)
        self.directory = directory
        self.is_single_path = is_single_path
        self.reordering_layout = REORDERING_LAYOUTS[reordering_type]
        sources = set(map(tuple, generate_sentences(seed, 30, 4, MAX_SOURCE_LENGTH, 1, "f")))
        targets = list(map(tuple, generate_sentences(seed, 12, 5, 3, 1, "e")))
        pairs = sorted(
            {(source, rng.choice(targets)) for source in sorted(sources) for _ in range(2)}
        )

        def generate_table(score_count, inclusion_probability):
            return {
                pair: [round(rng.uniform(0.05, 1), 3) for _ in range(score_count)]
                for pair in pairs
                if rng.random() < inclusion_probability
            }

        self.phrase_tables = {
            "B": generate_table(4, 0.8),
            "A": generate_table(2, 0.9 if is_single_path else 0.3),
        }
        self.reordering_table = generate_table(self.reordering_layout.score_count, 0.8)
        weight_counts = {
            "WordPenalty0": 1,
            "PhrasePenalty0": 1,
            "Distortion0": 1,
            "R": self.reordering_layout.score_count,
            "A": 2,
            "B": 4,
            "L": 1,
            "M": 1,
        }
        self.weights = {
            name: [round(rng.uniform(-0.1, 0.5), 2) for _ in range(count)]
            for name, count in weight_counts.items()
        }
        self._write_files(reordering_type)
        self.model = load_ini(MosesIni.read(directory / "moses.ini"))

    def _write_files(self, reordering_type):
        for name, table in {**self.phrase_tables, "R": self.reordering_table}.items():
            links = "" if name == "R" else "0-0"
            lines = []
            for (source, target), scores in table.items():
                fields = " ".join(source), " ".join(target), " ".join(map(str, scores)), links
                lines.append(" ||| ".join(fields) + "\n")
            (self.directory / f"{name}.table").write_text("".join(lines))
        for name, order in LANGUAGE_MODEL_ORDERS.items():
            corpus = Corpus.from_sentences(generate_sentences(order, 60, 5, prefix="e"))
            with open_atomic_output(self.directory / f"{name}.arpa") as stream:
                write_arpa(estimate_language_model(corpus, order), stream)
        ini_text = INI_TEMPLATE.format(
            second_path_index=0 if self.is_single_path else 1,
            distortion_limit=DISTORTION_LIMIT,
            reordering_type=reordering_type,
            weights=format_weights(self.weights),
        )
        (self.directory / "moses.ini").write_text(ini_text)
