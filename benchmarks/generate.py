"""Compares `hybrid` with Hugging Face's `generate`, in target tokens per second at beam size 4.

    python benchmarks/generate.py MODEL LARGE_SOURCE [DEVICE]

It is intended for a GPU. `hybrid` is timed from raw text to raw text. The peer is a Marian network
with the same dimensions and random weights. It receives a sample of the lines as token ids, in
batches of similar lengths, and must generate the mean length of `hybrid`'s outputs for each batch.
"""

import sys
import time
from unittest import mock

import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import MarianConfig, MarianMTModel

import hybridmt
from hybridmt.nmt.backend.checkpoints import load_network
from hybridmt.nmt.backend.device import DeviceConfig
from hybridmt.nmt.backend.threads import limit_threads
from hybridmt.nmt.vocabulary import EOS_ID, PAD_ID
from hybridmt.resources.layout import NETWORK_FILE
from hybridmt.storage.files import read_lines
from hybridmt.systems.encodings.hint_lattice import HINT_PLACEHOLDER_NAMES
from hybridmt.systems.encodings.vocabularies import load_subword_encoder
from hybridmt.systems.neural import NeuralSystem

BEAM_SIZE = 4
WARMUP_LINE_COUNT = 8_000
PEER_BATCH_SIZES = (32, 128, 512)
PEER_WARMUP_BATCH_SIZE = 8
MAX_PEER_LINES = 2048


def create_peer(config):
    """Return a randomly initialized Marian network with the dimensions of `config`."""
    hidden_size = config.feed_forward_factor * config.width
    marian_config = MarianConfig(
        vocab_size=config.output_size,  # `generate` uses this as the decoder's vocabulary size
        decoder_vocab_size=config.output_size,
        share_encoder_decoder_embeddings=False,
        d_model=config.width,
        encoder_layers=config.encoder_layers,
        decoder_layers=config.decoder_layers,
        encoder_attention_heads=config.head_count,
        decoder_attention_heads=config.head_count,
        encoder_ffn_dim=hidden_size,
        decoder_ffn_dim=hidden_size,
        pad_token_id=PAD_ID,
        eos_token_id=EOS_ID,
        decoder_start_token_id=EOS_ID,
    )
    return MarianMTModel(marian_config).eval()


def measure_peer_speed(peer, examples, batch_size):
    """Return the target tokens per second of `peer` in batches of `batch_size` `examples`.

    Each example is an output length and a list of source token ids.
    """
    start_time = time.perf_counter()
    for start in range(0, len(examples), batch_size):
        output_lengths, sources = zip(*examples[start : start + batch_size], strict=True)
        rows = [torch.tensor([*token_ids, EOS_ID]) for token_ids in sources]
        batch = pad_sequence(rows, batch_first=True, padding_value=PAD_ID).to(peer.device)
        mean_length = round(sum(output_lengths) / len(output_lengths))
        outputs = peer.generate(
            batch,
            attention_mask=batch != PAD_ID,
            num_beams=BEAM_SIZE,
            min_new_tokens=mean_length,
            max_new_tokens=mean_length,
        )
        outputs.tolist()  # synchronizes with the device
    return sum(length for length, _ in examples) / (time.perf_counter() - start_time)


def time_translation(model, lines):
    """Return `model`'s translations of `lines`, the total seconds, and the seconds in search."""
    search_sources = NeuralSystem.search_sources
    search_durations = []

    def time_search(system, sources):
        search_start_time = time.perf_counter()
        results = search_sources(system, sources)
        search_durations.append(time.perf_counter() - search_start_time)
        return results

    model.translate(
        lines[:WARMUP_LINE_COUNT], "hybrid", use_model_memory=False
    )  # starts the worker processes
    with mock.patch.object(NeuralSystem, "search_sources", time_search):
        start_time = time.perf_counter()
        translations = model.translate(lines, "hybrid", use_model_memory=False)
        seconds = time.perf_counter() - start_time
    return translations, seconds, sum(search_durations)


def main(model_directory, source_path, device="auto"):
    """Print the speed of `hybrid` on `source_path`, and that of the peer at each batch size."""
    model = hybridmt.load(model_directory, hybridmt.Runtime(device))
    lines = read_lines(source_path)
    translations, seconds, search_seconds = time_translation(model, lines)
    text_processor = model.resources.text_processor
    subword_encoder = load_subword_encoder(model.resources, HINT_PLACEHOLDER_NAMES)
    output_lengths = []
    for translation in translations:
        words = text_processor.tokenize_target(str(translation)).tokens
        output_lengths.append(len(subword_encoder.encode_target_words(words)) + 1)  # with EOS
    speed = sum(output_lengths) / seconds
    network_path = model.resources.get_stage_path("hybrid") / NETWORK_FILE
    network = load_network(network_path, DeviceConfig.from_name(device).device)
    print(
        f"{network.ops.device}: ours {speed:,.0f}; {search_seconds / seconds:.0%} spent in search"
    )

    stride = len(lines) // MAX_PEER_LINES + 1
    examples = []
    for line, output_length in zip(lines[::stride], output_lengths[::stride], strict=True):
        token_ids = [
            token_id % network.config.output_size
            for word in text_processor.tokenize_source(line).tokens
            for token_id in subword_encoder.encode_source_word(word)
        ]
        examples.append((output_length, token_ids))
    examples.sort()
    peer = create_peer(network.config).to(network.ops.device)
    with limit_threads(model.runtime.threads):
        measure_peer_speed(peer, examples[:PEER_WARMUP_BATCH_SIZE], PEER_WARMUP_BATCH_SIZE)
        for batch_size in PEER_BATCH_SIZES:
            peer_speed = measure_peer_speed(peer, examples, batch_size)
            print(
                f"generate in batches of {batch_size}: {peer_speed:,.0f};"
                f" ours is {speed / peer_speed:.1f} times that"
            )


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    main(*sys.argv[1:])
