"""Compares the speed of the system `pretrained` with its peers, on the same model and one thread.

    python benchmarks/pretrained_speed.py translate BASE SOURCE REFERENCE [--beam 2] [--model M]
    python benchmarks/pretrained_speed.py train BASE SOURCE TARGET [--updates 8]

The peer in translation is CTranslate2 in int8, and in training a plain `transformers` loop. Each
round times every contender in turn, in CPU seconds; the best round counts. BASE is a T5 model.
"""

import argparse
import tempfile
import time
from itertools import chain
from pathlib import Path

import torch
from fact_preservation import read_lines
from plain_fine_tuning import PREFIX, PlainTrainer
from sacrebleu.metrics import BLEU
from transformers import AutoTokenizer

import hybridmt
from hybridmt.nmt import pretrained_engine
from hybridmt.nmt.backend.device import DeviceConfig
from hybridmt.nmt.backend.distributed import ProcessGroup
from hybridmt.nmt.backend.pretrained.fine_tuning import FineTuningStep
from hybridmt.nmt.backend.pretrained.weights import load_pretrained_network
from hybridmt.pipeline.fine_tuning_data import encode_pairs
from hybridmt.pipeline.stages.pretrained import choose_fine_tuning_plan
from hybridmt.resources.layout import NETWORK_FILE
from hybridmt.translation.pretrained.vocabulary import BaseVocabulary

LANGUAGES = ["en", "de"]
RUNTIME = hybridmt.Runtime("cpu", threads=1)
ROUND_COUNT = 2
MAX_WORDS = 70
"""Longer lines are left out, since only hybridmt would split them."""
PEER_BATCH_TOKENS = 1024


def time_rounds(functions):
    """Return the least CPU seconds and the result of each of `functions`, by name."""
    measurements = {}
    for _ in range(ROUND_COUNT):
        for name, function in functions.items():
            start_time = time.process_time()
            result = function()
            seconds = time.process_time() - start_time
            measurements[name] = min(seconds, measurements.get(name, [seconds])[0]), result
    return measurements


def load_ctranslate2(base, beam_size, directory):
    """Return a function that translates lines with the model `base`, converted in `directory`."""
    import ctranslate2

    ctranslate2.converters.TransformersConverter(base).convert(directory, None, "int8", force=True)
    translator = ctranslate2.Translator(directory, compute_type="int8", intra_threads=1)
    tokenizer = AutoTokenizer.from_pretrained(base)

    def translate_lines(lines):
        rows = [tokenizer.convert_ids_to_tokens(tokenizer.encode(PREFIX + line)) for line in lines]
        results = translator.translate_batch(
            rows, beam_size=beam_size, max_batch_size=PEER_BATCH_TOKENS, batch_type="tokens"
        )
        return [tokenizer.convert_tokens_to_string(result.hypotheses[0]) for result in results]

    return translate_lines


def compare_translation(arguments, sources, references):
    """Print the words per second and the BLEU of each contender."""
    model = hybridmt.load_base(arguments.base, LANGUAGES, RUNTIME)
    systems = {"base": (model, "base"), "pretrained, untrained": (model, "pretrained")}
    if arguments.model:
        systems["pretrained, trained"] = hybridmt.load(arguments.model, RUNTIME), "pretrained"
    with tempfile.TemporaryDirectory() as directory:
        translators = {"CTranslate2": load_ctranslate2(arguments.base, arguments.beam, directory)}
    for name, (model, system) in systems.items():
        translators[name] = lambda lines, model=model, system=system: model.translate(
            lines, system, beam=arguments.beam, use_model_memory=False
        )
    for translate_lines in translators.values():
        translate_lines(sources[:1])
    measurements = time_rounds(
        {
            name: lambda function=function: function(sources)
            for name, function in translators.items()
        }
    )
    word_count = sum(len(line.split()) for line in sources)
    for name, (seconds, outputs) in measurements.items():
        bleu = BLEU().corpus_score(list(map(str, outputs)), [references]).score
        ratio = measurements["CTranslate2"][0] / seconds
        print(f"{name:24}{word_count / seconds:8.0f} words/s{ratio:8.2f}x{bleu:8.1f} BLEU")


def compare_training(arguments, sources, targets):
    """Print the target tokens per second of both trainers, on the same batches."""
    directory = hybridmt.load_base(arguments.base, LANGUAGES).resources.get_stage_path("base")
    network = load_pretrained_network(directory / NETWORK_FILE)
    vocabulary = BaseVocabulary(pretrained_engine.load_base_tokenizer(directory))
    peer = PlainTrainer(arguments.base, list(zip(sources, targets, strict=True)))
    batches = peer.make_batches()[: arguments.updates]
    datasets = [encode_pairs(batch, vocabulary, network.config.max_positions) for batch in batches]
    pairs = encode_pairs(chain.from_iterable(batches), vocabulary, network.config.max_positions)
    plan = choose_fine_tuning_plan(network.config, hybridmt.TrainSettings(), is_gpu=False)
    step = FineTuningStep(network, plan, pairs, 1, DeviceConfig.from_name("cpu"), ProcessGroup())

    def train_hybridmt():
        indices = torch.arange(len(pairs.source)).split([len(item.source) for item in datasets])
        for number, batch in enumerate(filter(len, indices), 1):
            step.train_batch(batch.numpy(), plan.learning_rate, number)
        return len(pairs.target.values)

    measurements = time_rounds(
        {"transformers": lambda: sum(map(peer.train_batch, batches)), "hybridmt": train_hybridmt}
    )
    rates = {name: tokens / seconds for name, (seconds, tokens) in measurements.items()}
    for name, rate in rates.items():
        print(f"{name:24}{rate:8.0f} tokens/s{rate / rates['transformers']:8.2f}x")


def main():
    """Run the comparison that the command line names."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("task", choices=("translate", "train"))
    parser.add_argument("base")
    parser.add_argument("source", type=Path)
    parser.add_argument("target", type=Path)
    parser.add_argument("--beam", type=int, default=2)
    parser.add_argument("--model", help="a model that was trained with BASE")
    parser.add_argument("--step", type=int, default=1, help="use only every STEP-th line")
    parser.add_argument("--updates", type=int, default=8)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    pairs = zip(read_lines(arguments.source), read_lines(arguments.target), strict=True)
    pairs = [pair for pair in pairs if len(pair[0].split()) <= MAX_WORDS][:: arguments.step]
    compare = compare_translation if arguments.task == "translate" else compare_training
    compare(arguments, *map(list, zip(*pairs, strict=True)))


if __name__ == "__main__":
    main()
