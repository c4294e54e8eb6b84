"""Compares `hybrid` with CTranslate2 running the `bpe` network, in source words per second.

    pip install ctranslate2
    python benchmarks/translation.py MODEL SOURCE REFERENCE [THREADS]

Both are timed from raw text to raw text, without loading. The peer has int8 weights and beam size
4, and uses hybridmt's tokenizer, subwords and casing. Its batch size is 16 sentences, the fastest
between 8 and 64. Each run has its own process, so it starts with empty caches. BLEU is computed on
lower-cased text.
"""

import statistics
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import ctranslate2
import numpy as np
import torch
from ctranslate2.specs import TransformerSpec

import hybridmt
from hybridmt.metrics.corpus_metrics import compute_metric_statistics
from hybridmt.nmt.backend.checkpoints import load_network
from hybridmt.nmt.model.transformer import MAX_RELATIVE_DISTANCE
from hybridmt.resources.layout import NETWORK_FILE
from hybridmt.runtime.garbage_collection import enable_gc_tuning
from hybridmt.runtime.process_pool import run_in_processes
from hybridmt.storage.files import read_lines
from hybridmt.systems.encodings.bpe import load_encoding
from hybridmt.systems.protocol import TokenSystem
from hybridmt.terms.types import Hypothesis
from hybridmt.translation.options import TranslationOptions
from hybridmt.translation.protocol import SourceSegment
from hybridmt.translation.segmentation import Segmenter
from hybridmt.translation.token_translator import TokenTranslator

RUN_COUNT = 9
PEER_BEAM_SIZE = 4
PEER_BATCH_SENTENCES = 16
PEER_CONTROL_TOKENS = ("</s>", "<s>", "<unk>")
BUCKETS_PER_DIRECTION = 2 * MAX_RELATIVE_DISTANCE
"""CTranslate2 uses T5's buckets: half are exact distances, and the rest cover greater ones."""


def convert_position_bias(position_bias):
    """Return the relative `position_bias` as CTranslate2's table of shape (buckets, heads)."""
    query_position = BUCKETS_PER_DIRECTION
    biases = position_bias(torch.tensor([query_position]), 2 * BUCKETS_PER_DIRECTION)
    biases = biases[0].detach().T  # (keys, heads)
    backward_biases = biases[1 : query_position + 1].flip(0)
    if position_bias.is_causal:
        return backward_biases.clone().contiguous()
    return torch.cat([backward_biases, biases[query_position:]]).contiguous()


def copy_layer_norm(norm_spec, layer_norm):
    """Set the parameters of CTranslate2's `norm_spec` to those of `layer_norm`."""
    norm_spec.gamma = layer_norm.weight.detach()
    norm_spec.beta = layer_norm.bias.detach()


def copy_linear(linear_spec, *linear_layers):
    """Set the weight of CTranslate2's `linear_spec` to the stacked weights of `linear_layers`."""
    linear_spec.weight = torch.cat([layer.weight.detach() for layer in linear_layers])


def copy_layer_stack(stack_spec, layers, final_norm, position_bias):
    """Copy `layers`, except their cross-attention, to the encoder or decoder `stack_spec`."""
    copy_layer_norm(stack_spec.layer_norm, final_norm)
    for layer_spec, layer in zip(stack_spec.layer, layers, strict=True):
        attention_spec = layer_spec.self_attention
        attention = layer.self_attention
        attention_spec.relative_attention_bias = convert_position_bias(position_bias)
        attention_spec.relative_attention_max_distance = np.int32(2 * BUCKETS_PER_DIRECTION)
        copy_layer_norm(attention_spec.layer_norm, layer.self_attention_norm)
        copy_linear(
            attention_spec.linear[0], attention.query_projection, attention.key_value_projection
        )
        copy_linear(attention_spec.linear[1], attention.output_projection)
        feed_forward = layer.feed_forward
        copy_layer_norm(layer_spec.ffn.layer_norm, feed_forward.norm)
        copy_linear(layer_spec.ffn.linear_0, feed_forward.hidden_projection)
        copy_linear(layer_spec.ffn.linear_1, feed_forward.output_projection)


def convert_network(network, token_names, output_directory):
    """Save `network`, whose ids are named by `token_names`, as an int8 CTranslate2 model.

    `output_directory` must exist.
    """
    config = network.config
    transformer = network.encoder_decoder
    spec = TransformerSpec.from_config(
        (config.encoder_layers, config.decoder_layers),
        config.head_count,
        relative_attention_bias=True,
        multi_query_attention=True,
    )
    # Cloned, because CTranslate2 scales the weights in place.
    spec.encoder.embeddings[0].weight = network.embedding.detach().clone()
    spec.decoder.embeddings.weight = network.output_weights.detach().clone()
    spec.decoder.projection.weight = network.output_weights.detach().clone()
    copy_layer_stack(
        spec.encoder,
        transformer.encoder,
        transformer.encoder_norm,
        transformer.encoder_position_bias,
    )
    copy_layer_stack(
        spec.decoder,
        transformer.decoder,
        transformer.decoder_norm,
        transformer.decoder_position_bias,
    )
    for layer_spec, layer in zip(spec.decoder.layer, transformer.decoder, strict=True):
        copy_layer_norm(layer_spec.attention.layer_norm, layer.cross_attention_norm)
        query_spec, key_value_spec, output_spec = layer_spec.attention.linear
        copy_linear(query_spec, layer.cross_attention.query_projection)
        copy_linear(key_value_spec, layer.cross_attention.key_value_projection)
        copy_linear(output_spec, layer.cross_attention.output_projection)
    spec.register_source_vocabulary(token_names)
    spec.register_target_vocabulary(token_names[: config.output_size])
    spec.config.add_source_eos = True
    spec.config.decoder_start_token = "</s>"
    spec.config.layer_norm_epsilon = 1e-5
    spec.validate()
    spec.optimize("int8")
    spec.save(output_directory)


class CTranslate2System(TokenSystem):
    """The peer: the `bpe` network of `model`, run by CTranslate2.

    The network is converted into `converted_directory`, unless that already holds it.
    """

    def __init__(self, model, converted_directory):
        resources = model.resources
        self._encoding = load_encoding(resources)
        vocabulary_size = len(self._encoding.joint_vocabulary.vocabulary)
        subword_ids = range(len(PEER_CONTROL_TOKENS), vocabulary_size)
        self._token_names = [*PEER_CONTROL_TOKENS, *map(str, subword_ids)]
        if not Path(converted_directory, "model.bin").exists():
            Path(converted_directory).mkdir(exist_ok=True)
            network_path = resources.get_stage_path("bpe") / NETWORK_FILE
            network = load_network(network_path, torch.device("cpu"))
            convert_network(network, self._token_names, converted_directory)
        self._engine = ctranslate2.Translator(
            converted_directory,
            compute_type="int8",
            inter_threads=model.runtime.threads,
            intra_threads=1,
        )
        # Only a glossary needs the candidate finder, and loading it would slow the peer's start-up.
        self._segmenter = Segmenter(resources.text_processor, candidate_finder=None)

    def translate_tokens(self, sentences, constraints, matches=()):
        """Return a hypothesis for each of the tokenized `sentences`, ignoring `constraints`."""
        sources = self._encoding.encode_sources(sentences, constraints)
        results = self._engine.translate_batch(
            [[self._token_names[token_id] for token_id in source.token_ids] for source in sources],
            beam_size=PEER_BEAM_SIZE,
            max_batch_size=PEER_BATCH_SENTENCES,
            suppress_sequences=[["<s>"], ["<unk>"]],
        )
        return [
            Hypothesis(self._encoding.decode_target(source, list(map(int, result.hypotheses[0]))))
            for source, result in zip(sources, results, strict=True)
        ]

    def translate_lines(self, lines):
        """Return a translation for each of the raw `lines`."""
        translator = TokenTranslator(self._segmenter, lambda _: self)
        return translator.translate_segments(list(map(SourceSegment, lines)), TranslationOptions())


def print_peer_translations(model_directory, source_path, converted_directory):
    """Translate `source_path` with the peer and print the result, as a command-line tool would."""
    enable_gc_tuning()  # as the `hybridmt` command does
    model = hybridmt.load(model_directory)
    peer = CTranslate2System(model, converted_directory)
    print(*peer.translate_lines(read_lines(source_path)), sep="\n")


def measure_translation(model_directory, source_path, reference_path, threads, options):
    """Return the lower-cased BLEU and the source words per second of one run on `threads` threads.

    `options` are the keyword arguments of `Model.translate`, or None for the peer.
    """
    lines = read_lines(source_path)
    model = hybridmt.load(model_directory, hybridmt.Runtime("cpu", threads))
    with tempfile.TemporaryDirectory() as converted_directory:
        if options is None:
            translate = CTranslate2System(model, converted_directory).translate_lines
        else:
            translate = partial(model.translate, **options)
        translate(["a"])  # loads the system
        start_time = time.perf_counter()
        hypotheses = list(map(str, translate(lines)))
        seconds = time.perf_counter() - start_time
    bleu = compute_metric_statistics(
        "bleu", hypotheses, read_lines(reference_path), model.languages[1], lowercase=True
    )
    word_count = sum(len(line.split()) for line in model.tokenize(lines))
    return bleu.score, word_count / seconds


def main(model_directory, source_path, reference_path, threads=1):
    """Print the BLEU, the median speed and the speed relative to the peer of each system."""
    peer_label = "CTranslate2, bpe"
    options_by_label = {
        peer_label: None,
        "hybrid, fast": {"system": "hybrid", "speed": "fast"},
        "hybrid, fast, beam 2": {"system": "hybrid", "speed": "fast", "beam": 2},
        "hybrid, best": {"system": "hybrid"},
    }
    measure = partial(
        measure_translation, model_directory, source_path, reference_path, int(threads)
    )
    bleu_scores = {}
    speeds = {label: [] for label in options_by_label}
    for _ in range(RUN_COUNT):
        for label, options in options_by_label.items():
            [(bleu, speed)] = run_in_processes([partial(measure, options)])
            bleu_scores.setdefault(label, bleu)
            speeds[label].append(speed)
    peer_speed = statistics.median(speeds[peer_label])
    print("BLEU is computed on lower-cased text.")
    for label, bleu in bleu_scores.items():
        speed = statistics.median(speeds[label])
        print(f"{label:22}BLEU {bleu:5.2f} {speed:8,.0f} words/s {speed / peer_speed:5.2f}")


if __name__ == "__main__":
    if len(sys.argv) not in (4, 5):
        sys.exit(__doc__)
    main(*sys.argv[1:])
