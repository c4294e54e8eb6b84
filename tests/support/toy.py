"""A model-written toy language, whose codes and rare nouns are terms."""

import random

NOUNS = {"Ventil": "valve", "Pumpe": "pump", "Rohr": "pipe", "Kessel": "boiler", "Hebel": "lever"}
VERBS = {"öffnet": "opens", "prüft": "checks", "schließt": "closes"}
RARE = {"Flansch": "flange", "Dichtung": "sealing ring"}
CODE_PROBABILITY = 0.3
CORPUS_SYSTEMS = ("smt", "smt-markup", "nmt", "posunk", "placeholder", "bpe", "hybrid")
"""The systems that need no base model."""


def generate_toy_pairs(pair_count, seed):
    """Yield `pair_count` German-English sentence pairs."""
    rng = random.Random(seed)

    def choose_noun():
        code = f"{rng.choice('XYZ')}{rng.randrange(10_000)}"
        return (code, code) if rng.random() < CODE_PROBABILITY else rng.choice(list(NOUNS.items()))

    for _ in range(pair_count):
        source_subject, target_subject = choose_noun()
        source_object, target_object = choose_noun()
        source_verb, target_verb = rng.choice(list(VERBS.items()))
        yield (
            f"Das {source_subject} hier das {source_object} {source_verb}.",
            f"The {target_subject} here {target_verb} the {target_object}.",
        )


def write_parallel_files(directory, name, pairs):
    """Write `pairs` to NAME.de and NAME.en in `directory`, and return the two paths."""
    paths = directory / f"{name}.de", directory / f"{name}.en"
    for path, lines in zip(paths, zip(*pairs, strict=True), strict=True):
        path.write_text("".join(line + "\n" for line in lines), encoding="utf-8")
    return paths
