"""Fine-tunes a T5 model with a plain `transformers` loop, as the peer of the system `pretrained`.

    python benchmarks/plain_fine_tuning.py BASE SOURCE TARGET TEST_SOURCE TEST_TARGET --minutes 20

It uses AdamW with frozen embeddings, batches of 500 tokens and a linear schedule, and then
translates English to German with `generate`. `--updates` replaces the time limit.
"""

import argparse
import random
import time
from itertools import chain, count
from pathlib import Path

import torch
from fact_preservation import read_lines
from sacrebleu.metrics import BLEU
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

PREFIX = "translate English to German: "
LEARNING_RATE = 7e-4
WARMUP_FRACTION = 0.04
BATCH_TOKENS = 500
MAX_TOKENS = 512
SEARCH_BATCH_LINES = 16
IGNORED_LABEL = -100


class PlainTrainer:
    """Trains the model `base` on the raw `pairs`, on `device`."""

    def __init__(self, base, pairs, device="cpu"):
        self.tokenizer = AutoTokenizer.from_pretrained(base)
        self.model = AutoModelForSeq2SeqLM.from_pretrained(base, dtype=torch.float32).to(device)
        self.model.shared.requires_grad_(False)
        self.optimizer = torch.optim.AdamW(self.model.parameters(), LEARNING_RATE)
        lengths = [
            max(map(len, self.tokenizer(list(pair), verbose=False).input_ids)) for pair in pairs
        ]
        self._pairs = sorted(
            item for item in zip(lengths, pairs, strict=True) if item[0] <= MAX_TOKENS
        )
        self._rng = random.Random(1)

    def make_batches(self):
        """Return the pairs in shuffled batches of similar lengths."""
        batches = [[]]
        for length, pair in self._pairs:
            if batches[-1] and length * (len(batches[-1]) + 1) > BATCH_TOKENS:
                batches.append([])
            batches[-1].append(pair)
        self._rng.shuffle(batches)
        return batches

    def train_batch(self, batch):
        """Make one update on the pairs `batch`, and return their number of target tokens."""
        sources, targets = zip(*batch, strict=True)
        inputs = self._encode([PREFIX + source for source in sources], text_target=list(targets))
        inputs["labels"][inputs["labels"] == self.tokenizer.pad_token_id] = IGNORED_LABEL
        self.model.train()(**inputs).loss.backward()
        self.optimizer.step()
        self.optimizer.zero_grad()
        return int((inputs["labels"] != IGNORED_LABEL).sum())

    def translate_lines(self, lines, beam_size):
        """Return the translations of `lines`."""
        order = sorted(range(len(lines)), key=lambda index: len(lines[index]))
        outputs = {}
        for start in range(0, len(order), SEARCH_BATCH_LINES):
            indices = order[start : start + SEARCH_BATCH_LINES]
            inputs = self._encode([PREFIX + lines[index] for index in indices])
            max_length = 2 * inputs.input_ids.shape[1] + 10
            rows = self.model.eval().generate(**inputs, num_beams=beam_size, max_length=max_length)
            texts = self.tokenizer.batch_decode(rows, skip_special_tokens=True)
            outputs.update(zip(indices, texts, strict=True))
        return [outputs[index] for index in range(len(lines))]

    def _encode(self, texts, **options):
        inputs = self.tokenizer(texts, padding=True, return_tensors="pt", verbose=False, **options)
        return inputs.to(self.model.device)


def main():
    """Train, and print the number of updates and the test BLEU."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("base")
    parser.add_argument("files", type=Path, nargs=4)
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--updates", type=int)
    parser.add_argument("--beam", type=int, default=4)
    parser.add_argument("--device", default="cpu")
    arguments = parser.parse_args()
    sources, targets, test_sources, references = map(read_lines, arguments.files)
    torch.manual_seed(1)
    trainer = PlainTrainer(
        arguments.base, list(zip(sources, targets, strict=True)), arguments.device
    )
    start_time = time.monotonic()
    batches = chain.from_iterable(trainer.make_batches() for _ in count())
    for update_count, batch in enumerate(batches):
        fraction = (time.monotonic() - start_time) / (60 * arguments.minutes)
        if arguments.updates:
            fraction = update_count / arguments.updates
        if fraction >= 1:
            break
        factor = min(fraction / WARMUP_FRACTION, (1 - fraction) / (1 - WARMUP_FRACTION))
        trainer.optimizer.param_groups[0]["lr"] = factor * LEARNING_RATE
        trainer.train_batch(batch)
    outputs = trainer.translate_lines(test_sources, arguments.beam)
    print(f"{update_count} updates: {BLEU().corpus_score(outputs, [references])}")


if __name__ == "__main__":
    main()
