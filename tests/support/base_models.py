"""Small, randomly initialized Hugging Face models with the real tokenizers of their families."""

import io
import json

import sentencepiece
import torch
import transformers

from support.toy import generate_toy_pairs

FAMILIES = ("t5", "flan-t5", "marian", "m2m100", "nllb", "mbart", "mbart50")
_ALPHABET = "ABCDEFGHIJKLMNOPQRSTUVWXYZ abcdefghijklmnopqrstuvwxyz äöüß 0123456789 .,:()-"
_DIMENSIONS = {
    "d_model": 32,
    "encoder_layers": 2,
    "decoder_layers": 2,
    "encoder_attention_heads": 2,
    "decoder_attention_heads": 2,
    "encoder_ffn_dim": 64,
    "decoder_ffn_dim": 48,
    "max_position_embeddings": 256,
    "scale_embedding": True,
    "init_std": 0.15,
}


def _train_pieces(path, model_type):
    """Write a SentencePiece model of the toy language to `path`; return its pieces and scores."""
    lines = [_ALPHABET, *(line for pair in generate_toy_pairs(200, 1) for line in pair)]
    stream = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines),
        model_writer=stream,
        model_type=model_type,
        vocab_size=150,
        hard_vocab_limit=False,
        character_coverage=1.0,
        split_digits=True,
        num_threads=1,
        minloglevel=2,
    )
    path.write_bytes(stream.getvalue())
    model = sentencepiece.SentencePieceProcessor(model_proto=stream.getvalue())
    return [(model.id_to_piece(i), model.get_score(i)) for i in range(3, model.get_piece_size())]


def _create_tokenizer(family, directory):
    pieces_path = directory / "pieces.model"
    pieces = _train_pieces(pieces_path, "bpe" if family in ("m2m100", "nllb") else "unigram")
    if family.endswith("t5"):
        vocabulary = [("<pad>", 0.0), ("</s>", 0.0), ("<unk>", 0.0), *pieces]
        return transformers.T5Tokenizer(vocab=vocabulary, extra_ids=3)
    vocabulary = [("<s>", 0.0), ("<pad>", 0.0), ("</s>", 0.0), ("<unk>", 0.0), *pieces]
    if family.startswith("mbart"):
        name = "MBartTokenizer" if family == "mbart" else "MBart50Tokenizer"
        return getattr(transformers, name)(vocab=vocabulary, src_lang="de_DE", tgt_lang="en_XX")
    tokens = [token for token, _ in vocabulary]
    if family == "marian":
        tokens = ["</s>", "<unk>", *tokens[4:], ">>eng<<", ">>fra<<", "<pad>"]
    ids = {token: index for index, token in enumerate(tokens)}
    if family == "nllb":
        merges = [
            (token[:cut], token[cut:])
            for token in tokens[4:]
            for cut in range(1, len(token))
            if token[:cut] in ids and token[cut:] in ids
        ]
        return transformers.NllbTokenizer(ids, merges, src_lang="deu_Latn", tgt_lang="eng_Latn")
    vocabulary_path = directory / "ids.json"
    vocabulary_path.write_text(json.dumps(ids))
    if family == "m2m100":
        return transformers.M2M100Tokenizer(str(vocabulary_path), str(pieces_path), "de", "en")
    return transformers.MarianTokenizer(
        str(pieces_path), str(pieces_path), str(vocabulary_path), source_lang="de"
    )


def _create_config(family, tokenizer):
    vocabulary = tokenizer.get_vocab() | getattr(tokenizer, "lang_token_to_id", {})
    token_ids = {
        "vocab_size": max(vocabulary.values()) + 6,
        "pad_token_id": tokenizer.pad_token_id,
        "eos_token_id": tokenizer.eos_token_id,
    }
    if family.endswith("t5"):
        is_flan = family == "flan-t5"
        return transformers.T5Config(
            d_model=32,
            d_kv=8,
            d_ff=64,
            num_layers=2,
            num_heads=3,
            feed_forward_proj="gated-gelu" if is_flan else "relu",
            tie_word_embeddings=not is_flan,
            decoder_start_token_id=tokenizer.pad_token_id,
            **token_ids,
        )
    token_ids["forced_eos_token_id"] = None
    if family == "marian":
        return transformers.MarianConfig(
            activation_function="swish",
            decoder_start_token_id=tokenizer.pad_token_id,
            decoder_vocab_size=token_ids["vocab_size"],
            **_DIMENSIONS,
            **token_ids,
        )
    is_mbart = family.startswith("mbart")
    config_type = transformers.MBartConfig if is_mbart else transformers.M2M100Config
    return config_type(decoder_start_token_id=tokenizer.eos_token_id, **_DIMENSIONS, **token_ids)


def write_base_model(family, directory):
    """Save a German-English model of `family` to `directory`; return it with its tokenizer."""
    directory.mkdir(exist_ok=True)
    tokenizer = _create_tokenizer(family, directory)
    with torch.random.fork_rng(), torch.no_grad():
        torch.manual_seed(1)
        model = transformers.AutoModelForSeq2SeqLM.from_config(_create_config(family, tokenizer))
        # Biases and normalization weights start as constants, which would hide a mix-up.
        for tensor in model.parameters():
            if tensor.ndim == 1:
                tensor.add_(0.2 * torch.randn_like(tensor))
        if hasattr(model, "final_logits_bias"):
            model.final_logits_bias.normal_(std=0.2)
    model.save_pretrained(directory)
    tokenizer.save_pretrained(directory)
    return model.eval(), tokenizer
