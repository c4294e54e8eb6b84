"""An ablation study of `hybrid` on the dev set: the whole system, and without each component.

    python benchmarks/hybrid_parts.py MODEL search
    python benchmarks/hybrid_parts.py MODEL training

`search` uses the model's network. `training` trains a small network for each row, in 400 updates.
MODEL must have been trained with --dev. BLEU and chrF are computed on lower-cased text.
"""

import sys
import tempfile
import time
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch

import hybridmt
from hybridmt._native import lattice
from hybridmt.evaluation.test_set import TestSet
from hybridmt.metrics.corpus_metrics import compute_metric_statistics
from hybridmt.nmt.backend import training_step
from hybridmt.nmt.backend.device import DeviceConfig
from hybridmt.nmt.backend.network import TensorNetwork
from hybridmt.nmt.backend.trainer import Trainer
from hybridmt.nmt.dataset import ROLE_LABEL_COLUMN, Hint, RaggedArray
from hybridmt.nmt.engine import TensorEngine
from hybridmt.nmt.model.pointer import HintPointer
from hybridmt.nmt.training_plan import NetworkConfig, TrainingPlan
from hybridmt.nmt.vocabulary import PAD_ID
from hybridmt.pipeline.stages.drafts import _FoldDrafter, _save_chunks, load_drafts
from hybridmt.resources.manifest import read_manifest
from hybridmt.systems.encodings.protocol import build_parallel_dataset
from hybridmt.systems.factory import SystemFactory
from hybridmt.systems.settings import TunedParameters
from hybridmt.translation.options import TranslationOptions
from hybridmt.translation.protocol import SourceSegment
from hybridmt.translation.segmentation import Segmenter
from hybridmt.translation.token_translator import TokenTranslator

SEED = 1
UPDATE_COUNT = 400
DRAFT_TIME_LIMIT_SECONDS = 90
DEV_LOSS_STRIDE = 5
"""The dev loss is computed on every so many pairs of the dev set."""
FULL_VOCABULARY_SHORTLIST_FACTOR = 10_000
ALTERNATIVE_LABEL_COUNT = 3
PADDING_HINT = Hint(PAD_ID, previous_index=-1, source_index=0, role_label=0, score_label=0)


def print_scores(label, system, test_set):
    """Translate `test_set` with `system`, and print its scores in a row named `label`."""
    resources = test_set.resources
    segmenter = Segmenter(resources.text_processor, resources.candidate_finder)
    translations = TokenTranslator(segmenter, lambda _: system).translate_segments(
        [SourceSegment(line) for line in test_set.sources], TranslationOptions()
    )
    hypotheses = list(map(str, translations))
    bleu, chrf = (
        compute_metric_statistics(
            metric, hypotheses, test_set.references, test_set.target_language, lowercase=True
        ).score
        for metric in ("bleu", "chrf")
    )
    missing_count = sum(
        "missing" in term.check for translation in translations for term in translation.terms
    )
    rare_word_accuracy = test_set.compute_word_accuracy(hypotheses)["rare"]
    print(
        f"{label:32}BLEU {bleu:5.2f}  chrF {chrf:5.2f}  missing {missing_count:3}"
        f"  {rare_word_accuracy}",
        flush=True,
    )


def run_search_ablations(model, test_set):
    """Print the scores on `test_set` of `model`'s network with each search feature disabled."""
    factory = SystemFactory(model.resources, model.runtime)
    tuned_parameters = read_manifest(model.directory).get_tuned_parameters("hybrid")
    system = factory.create_system("hybrid", tuned_parameters, flow="table")
    parameters = system.parameters
    full_vocabulary_preset = replace(
        system.preset, shortlist_factor=FULL_VOCABULARY_SHORTLIST_FACTOR
    )
    variants = {
        "the whole": system,
        "no coverage reward": replace(system, parameters=replace(parameters, coverage_weight=0)),
        "no KenLM in restoration": replace(system, parameters=replace(parameters, lm_weight=0)),
        "every subword scored": replace(system, preset=full_vocabulary_preset),
        "beam 1": replace(system, preset=replace(system.preset, beam_size=1)),
        "only reranking SMT": factory.create_reranking_system(system),
    }
    for label, variant in variants.items():
        print_scores(label, variant, test_set)


def mask_hints(start_label, stop_label):
    """Return a patch that replaces hints by padding if their role label is in the given range.

    The range includes `start_label` and excludes `stop_label`.
    """
    pad_rows = RaggedArray.pad_rows

    def pad_and_mask_rows(array, *arguments, **keyword_arguments):
        rows = pad_rows(array, *arguments, **keyword_arguments)
        if rows.ndim == 3:  # (sentences, hints, fields)
            is_masked = np.isin(rows[..., ROLE_LABEL_COLUMN], range(start_label, stop_label))
            rows[is_masked] = PADDING_HINT[: rows.shape[2]]
        return rows

    return patch.object(RaggedArray, "pad_rows", pad_and_mask_rows)


def mask_match_features():
    """Return a patch that zeroes the features that mark the hints which continue the output."""
    compute_match_features = HintPointer.compute_match_features
    return patch.object(
        HintPointer,
        "compute_match_features",
        lambda *arguments: 0 * compute_match_features(*arguments),
    )


def randomize_initial_embeddings():
    """Return a patch that initializes the embeddings randomly instead of from co-occurrences."""
    return patch.object(
        training_step,
        "compute_initial_embeddings",
        lambda _, config: torch.randn(config.vocabulary_size, config.width) * config.width**-0.5,
    )


def draft_training_pairs(resources, directory):
    """Return `hybrid`'s training data for the corpus of `resources`, stored in `directory`.

    Training does not keep its `drafts` stage, so this repeats that stage in a single process.
    """
    drafter = _FoldDrafter(
        resources.stage_directories,
        directory,
        uses_tuned_weights=True,
        seed=SEED,
        time_limit_seconds=DRAFT_TIME_LIMIT_SECONDS,
        start_time=time.time(),
    )
    _save_chunks(directory / "drafts", drafter.draft_all_folds(worker_count=1))
    return load_drafts(directory / "drafts")


def run_training_ablations(model, test_set):
    """Print the scores on `test_set` of small networks that each lack one input of `hybrid`."""
    ablations = {
        "the whole": nullcontext(),
        "no draft": mask_hints(lattice.DRAFT_LABEL_OFFSET, lattice.PLACEHOLDER_LABEL_OFFSET),
        "no candidates or rivals": mask_hints(
            lattice.CANDIDATE_LABEL_OFFSET,
            lattice.ALTERNATIVE_LABEL_OFFSET + ALTERNATIVE_LABEL_COUNT,
        ),
        "no word of what continues": mask_match_features(),
        "random first embeddings": randomize_initial_embeddings(),
    }
    factory = SystemFactory(model.resources, model.runtime)
    system = factory.create_neural_system("hybrid", TunedParameters())
    encoding = system.encoding
    dev_sources, dev_targets = (
        list(corpus)[::DEV_LOSS_STRIDE] for corpus in model.resources.corpus.load_dev_corpora()
    )
    encoded_sources = encoding.encode_sources(dev_sources, [()] * len(dev_sources))
    dev_pairs = build_parallel_dataset(encoding, encoded_sources, dev_targets)
    config = NetworkConfig(
        vocabulary_size=len(encoding.joint_vocabulary.vocabulary),
        output_size=encoding.joint_vocabulary.output_size,
        encoder_layers=3,
        decoder_layers=2,
        width=128,
        uses_hints=True,
    )
    plan = TrainingPlan(
        config,
        epochs=1,
        batch_tokens=2048,
        dropout=0,
        samples=768,
        learning_rate=0.008,
        updates=UPDATE_COUNT,
    )
    device_config = DeviceConfig.from_name("cpu")
    with tempfile.TemporaryDirectory() as temporary_directory:
        training_pairs = draft_training_pairs(model.resources, Path(temporary_directory))
        print(f"{len(training_pairs.source):,} pairs")
        for label, ablation in ablations.items():
            checkpoint_path = Path(temporary_directory, label)
            with ablation:
                trainer = Trainer(
                    plan, training_pairs, dev_pairs, device_config, checkpoint_path, SEED
                )
                weights = trainer.run_training().weights
                network = TensorNetwork(config)
                network.module.load_state_dict(weights)
                network.module.eval()
                load_engine = partial(TensorEngine, network)
                print_scores(label, replace(system, load_engine=load_engine), test_set)


def main(model_directory, study_name):
    """Run the study `study_name`, "search" or "training", on one CPU thread."""
    run_ablations = {"search": run_search_ablations, "training": run_training_ablations}[study_name]
    torch.set_num_threads(1)
    model = hybridmt.load(model_directory, hybridmt.Runtime("cpu", 1))
    print("BLEU and chrF are computed on lower-cased text.")
    run_ablations(
        model, TestSet(model.resources, model.languages, *model.resources.corpus.read_dev_lines())
    )


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
