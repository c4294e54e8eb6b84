"""Each family's imported network and tokens agree with those of `transformers`."""

import numpy as np
import pytest
import torch
from support.base_models import FAMILIES, write_base_model

from hybridmt.errors import InputError
from hybridmt.nmt import pretrained_engine
from hybridmt.nmt.backend.pretrained.native_decoder import NativeDecoder
from hybridmt.nmt.backend.pretrained.quantization import quantize_layers, quantize_output_layer
from hybridmt.nmt.backend.pretrained.weights import load_pretrained_network
from hybridmt.nmt.dataset import RaggedArray, SourceDataset
from hybridmt.nmt.model.batch import SourceBatch
from hybridmt.nmt.model.layers import CacheShape
from hybridmt.nmt.search_options import SearchOptions
from hybridmt.nmt.vocabulary import EOS_ID, PAD_ID
from hybridmt.translation.pretrained.searcher import encode_framed_source

SOURCES = ["Das Ventil hier das Rohr prüft.", "Das X17 öffnet.", "Das Hebel (12) hier das Pumpe."]
TARGET = "The valve here checks the pipe."
SOURCE_PREFIXES = {"t5": "translate German to English: ", "marian": ">>eng<< "}
SOURCE_PREFIXES["flan-t5"] = SOURCE_PREFIXES["t5"]
TARGET_CODES = {"m2m100": "__en__", "nllb": "eng_Latn", "mbart": "en_XX", "mbart50": "en_XX"}
OUTPUT_LENGTH = 12


class ImportedModel:
    """A small model of `family` in `directory`, in its original and its imported form."""

    def __init__(self, family, directory):
        self.family = family
        self.original, self.original_tokenizer = write_base_model(family, directory / "original")
        self.directory = directory
        self.path = directory / "network.safetensors"
        self.import_for(["de", "en-GB"])
        self.tokenizer = pretrained_engine.load_base_tokenizer(directory)
        self.rows = [encode_framed_source(self.tokenizer, text) for text in SOURCES]
        texts = [SOURCE_PREFIXES.get(family, "") + text for text in SOURCES]
        self.original_rows = self.original_tokenizer(texts)["input_ids"]
        code = TARGET_CODES.get(family)
        self.decoder_prefix = [self.original.config.decoder_start_token_id] * (family != "mbart")
        self.decoder_prefix += [self.original_tokenizer.convert_tokens_to_ids(code)] if code else []

    def import_for(self, languages):
        source = str(self.directory / "original")
        pretrained_engine.import_base(source, languages, self.directory, self.path)

    def to_original_ids(self, token_ids):
        return [self.tokenizer.original_ids[token_id] for token_id in token_ids]

    def search(self, beam_size, rows=None, **options):
        engine = pretrained_engine.load_pretrained_engine(self.path, None, **options)
        sources = SourceDataset(RaggedArray.from_rows(rows or self.rows))
        settings = SearchOptions(beam_size, max_length_ratio=0, max_length_offset=OUTPUT_LENGTH)
        return [result.token_ids for result in engine.search_batch(sources, settings)]


@pytest.fixture(scope="module", params=FAMILIES)
def model(request, tmp_path_factory):
    return ImportedModel(request.param, tmp_path_factory.mktemp(request.param))


def test_source_has_the_tokens_and_language_code_of_the_original(model):
    assert list(map(model.to_original_ids, model.rows)) == model.original_rows


def test_target_text_survives_encoding(model):
    assert model.tokenizer.decode_target(model.tokenizer.encode_target(TARGET)) == TARGET


@torch.no_grad()
def test_logits_equal_the_originals(model):
    target_ids = [*model.tokenizer.encode_target(TARGET), EOS_ID]
    network = load_pretrained_network(model.path)
    logits = network.compute_logits(
        network(torch.tensor(model.rows[:1]), torch.tensor([target_ids]))
    )
    decoder_ids = model.decoder_prefix + model.to_original_ids(target_ids[:-1])
    expected = model.original(
        torch.tensor(model.original_rows[:1]), decoder_input_ids=torch.tensor([decoder_ids])
    ).logits[:, -len(target_ids) :, model.tokenizer.original_ids]
    is_text = logits.isfinite()
    assert is_text.sum(2).min() > 50
    torch.testing.assert_close(logits[is_text], expected[is_text], atol=2e-4, rtol=1e-3)


@torch.no_grad()
def test_cross_attention_equals_that_of_the_originals_upper_layers(model):
    target_ids = model.tokenizer.encode_target(TARGET)
    engine = pretrained_engine.load_pretrained_engine(model.path, None, "cpu", quantizes=False)
    original = type(model.original).from_pretrained(
        model.directory / "original", attn_implementation="eager"
    )
    decoder_ids = model.decoder_prefix + model.to_original_ids(target_ids[:-1])
    layers = original(
        torch.tensor(model.original_rows[:1]),
        decoder_input_ids=torch.tensor([decoder_ids]),
        output_attentions=True,
    ).cross_attentions
    expected = torch.cat(layers[len(layers) // 2 :]).mean((0, 1))[-len(target_ids) :]
    attention = engine.compute_cross_attention(model.rows[0], target_ids)
    torch.testing.assert_close(torch.from_numpy(attention), expected, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_greedy_search_of_a_batch_follows_generate(model, device):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    outputs = model.search(1, device=device, quantizes=False)
    for token_ids, source_ids in zip(outputs, model.original_rows, strict=True):
        generated = model.original.generate(
            torch.tensor([source_ids]),
            decoder_input_ids=torch.tensor([model.decoder_prefix]),
            decoder_start_token_id=model.decoder_prefix[0],
            max_new_tokens=OUTPUT_LENGTH,
            suppress_tokens=model.to_original_ids(model.tokenizer.special_ids),
        )[0, len(model.decoder_prefix) :].tolist()
        assert token_ids
        assert model.to_original_ids(token_ids) == generated[: len(token_ids)]


def test_beam_search_on_a_cpu_does_not_depend_on_the_batch(model):
    single_outputs = [model.search(3, [row], device="cpu")[0] for row in model.rows]
    assert model.search(3, device="cpu") == single_outputs


@torch.no_grad()
def test_native_decoder_scores_like_the_quantized_network(model):
    network = load_pretrained_network(model.path)
    quantize_layers(network)
    quantize_output_layer(network)
    target_ids = model.tokenizer.encode_target(TARGET)
    states = network(torch.tensor(model.rows[1:2]), torch.tensor([target_ids]))
    expected = network.compute_logits(states)[0].softmax(1).numpy()
    source = SourceBatch(RaggedArray.from_rows(model.rows).pad_rows(np.arange(3)), None)
    decoder = NativeDecoder(network, source, CacheShape(2, len(target_ids), False))
    latest_ids = np.full((3, 2), EOS_ID)
    for position, token_id in enumerate(target_ids):
        slot = position % 2  # the one open hypothesis of each sentence alternates
        probabilities = np.exp(decoder.score_next_tokens(latest_ids)[1, slot])
        assert np.abs(probabilities - expected[position]).sum() < 0.2
        decoder.reorder_hypotheses(np.arange(6) // 2 * 2 + slot)
        latest_ids[:, slot], latest_ids[:, 1 - slot] = PAD_ID, token_id


def test_unknown_language_is_refused(model):
    with pytest.raises(InputError, match=r"no language 'qaa'"):
        model.import_for(["de", "qaa"])
