"""Compares the trainer with a plain eager PyTorch loop, in target tokens per second.

    python benchmarks/training.py MODEL [DEVICE [THREADS]]

MODEL supplies the corpus and its subwords, and both trainers receive the same batches. On a CPU
both networks have 3+2 layers of width 256 and 12,000 outputs; on a GPU, 6+3 layers of width 512 and
24,000 outputs. Both use bfloat16 where the hardware supports it. A GPU is timed after it has run
each batch shape twice, which is its state for most of a real run.
"""

import math
import sys
import time
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import nn
from torch.nn import functional

import hybridmt
from hybridmt.nmt.backend.device import DeviceConfig
from hybridmt.nmt.backend.distributed import ProcessGroup
from hybridmt.nmt.backend.threads import limit_threads
from hybridmt.nmt.backend.training_step import TrainingStep
from hybridmt.nmt.training_plan import NetworkConfig, choose_plan
from hybridmt.nmt.vocabulary import EOS_ID, PAD_ID
from hybridmt.systems.encodings.bpe import load_encoding

SEED = 1
LEARNING_RATE = 1e-4
LABEL_SMOOTHING = 0.1
MAX_POSITIONS = 256


class Workload(NamedTuple):
    """The dimensions of the networks, and the size and number of the timed batches."""

    min_output_size: int
    encoder_layers: int
    decoder_layers: int
    width: int
    batch_tokens: int
    batch_count: int


CPU_WORKLOAD = Workload(
    12_000, encoder_layers=3, decoder_layers=2, width=256, batch_tokens=4096, batch_count=12
)
GPU_WORKLOAD = Workload(
    24_000, encoder_layers=6, decoder_layers=3, width=512, batch_tokens=16_000, batch_count=24
)


class EagerTrainer(nn.Module):
    """The peer: PyTorch's Transformer of `config`, trained on `pairs` on `device_config`."""

    def __init__(self, config, pairs, device_config):
        super().__init__()
        self.pairs = pairs
        self.device_config = device_config
        self.output_size = config.output_size
        self.token_embedding = nn.Embedding(config.vocabulary_size, config.width)
        self.position_embedding = nn.Embedding(MAX_POSITIONS, config.width)
        nn.init.normal_(self.token_embedding.weight, std=config.width**-0.5)
        self.transformer = nn.Transformer(
            d_model=config.width,
            nhead=config.head_count,
            num_encoder_layers=config.encoder_layers,
            num_decoder_layers=config.decoder_layers,
            dim_feedforward=config.feed_forward_factor * config.width,
            dropout=0,
            batch_first=True,
            norm_first=True,
        )
        self.to(device_config.device)
        self.optimizer = torch.optim.AdamW(self.parameters(), LEARNING_RATE, fused=True)

    def embed_tokens(self, token_ids):
        """Return the sum of the token and position embeddings of `token_ids` (batch, length)."""
        positions = self.position_embedding.weight[: token_ids.shape[1]]
        return self.token_embedding(token_ids) + positions

    def train_batch(self, indices, learning_rate, update_number):
        """Make one update on the pairs at `indices`.

        `learning_rate` and `update_number` are ignored; they match `TrainingStep.train_batch`.
        """
        device = self.device_config.device
        source = torch.from_numpy(self.pairs.source.token_ids.pad_rows(indices)).to(device)
        target = torch.from_numpy(self.pairs.target.pad_rows(indices)).to(device)
        target_length = target.shape[1]
        causal_mask = torch.full((target_length, target_length), -math.inf, device=device).triu(1)
        uses_bfloat16 = self.device_config.dtype == torch.bfloat16
        with torch.autocast(device.type, torch.bfloat16, enabled=uses_bfloat16):
            states = self.transformer(
                self.embed_tokens(source),
                self.embed_tokens(functional.pad(target[:, :-1], (1, 0), value=EOS_ID)),
                tgt_mask=causal_mask,
                tgt_is_causal=True,
                src_key_padding_mask=source == PAD_ID,
                memory_key_padding_mask=source == PAD_ID,
            )
            logits = states.flatten(0, 1) @ self.token_embedding.weight[: self.output_size].T
            loss = functional.cross_entropy(
                logits, target.flatten(), ignore_index=PAD_ID, label_smoothing=LABEL_SMOOTHING
            )
        loss.backward()
        self.optimizer.step()
        self.optimizer.zero_grad()


def time_batches(trainer, batches, device):
    """Return the seconds that `trainer` takes to train on `batches` on `device`."""
    start_time = time.perf_counter()
    for update_number, indices in enumerate(batches, 1):
        trainer.train_batch(indices, LEARNING_RATE, update_number)
    torch.zeros(1, device=device).item()  # synchronizes with the device
    return time.perf_counter() - start_time


def create_plan(workload, joint_vocabulary, is_gpu):
    """Return the training plan for `workload`, with at least the ids of `joint_vocabulary`."""
    output_size = max(workload.min_output_size, joint_vocabulary.output_size)
    config = NetworkConfig(
        vocabulary_size=max(len(joint_vocabulary.vocabulary), output_size),
        output_size=output_size,
        encoder_layers=workload.encoder_layers,
        decoder_layers=workload.decoder_layers,
        width=workload.width,
    )
    plan = choose_plan(config, 1, hybridmt.NetworkSettings(), is_gpu=is_gpu)
    return replace(plan, config=config, batch_tokens=workload.batch_tokens, dropout=0)


def main(model_directory, device="auto", threads=1):
    """Print the speed of both trainers on `device` with `threads` threads, and their ratio."""
    model = hybridmt.load(model_directory)
    device_config = DeviceConfig.from_name(device)
    encoding = load_encoding(model.resources)
    pairs = encoding.encode_corpus(model.resources.load_aligned_corpus())
    workload = GPU_WORKLOAD if device_config.is_gpu else CPU_WORKLOAD
    plan = create_plan(workload, encoding.joint_vocabulary, device_config.is_gpu)
    batches = pairs.make_batches(workload.batch_tokens, np.random.default_rng(SEED))
    batches = batches[: workload.batch_count + 1]
    warmup_batches = 2 * batches if device_config.is_gpu else batches[:1]
    timed_batches = batches[1:]
    token_count = pairs.target.lengths[np.concatenate(timed_batches)].sum()
    speeds = []
    with limit_threads(int(threads)):
        for trainer in (
            EagerTrainer(plan.config, pairs, device_config),
            TrainingStep(plan, pairs, SEED, device_config, ProcessGroup()),
        ):
            time_batches(trainer, warmup_batches, device_config.device)
            speeds.append(token_count / time_batches(trainer, timed_batches, device_config.device))
    eager_speed, speed = speeds
    print(
        f"{device_config}: eager {eager_speed:,.0f}, ours {speed:,.0f}: {speed / eager_speed:.2f}"
    )


if __name__ == "__main__":
    if not 2 <= len(sys.argv) <= 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
