import random

import pytest
from support.samples import build_aligned_corpus

from hybridmt.nmt.subword_encoder import SubwordEncoder
from hybridmt.nmt.vocabulary import EOS_ID, JointVocabulary
from hybridmt.systems.encodings.bpe import BpeEncoding
from hybridmt.systems.encodings.protocol import EncodedSentence
from hybridmt.text.subwords import count_words, learn_bpe_codes, select_subword_vocabularies


@pytest.mark.parametrize("seed", range(3))
def test_targets_round_trip_and_match_the_corpus_encoding(seed):
    rng = random.Random(seed)
    words = ["".join(rng.choices("ab@c", k=rng.randint(1, 7))) for _ in range(60)] + ["foo@@"]
    sources, targets = ([rng.choices(words, k=8) for _ in range(200)] for _ in range(2))
    corpus = build_aligned_corpus(sources, targets, [[]] * 200)
    codes = learn_bpe_codes(count_words([corpus.source, corpus.target]), 30)
    source_subwords, target_subwords = select_subword_vocabularies(
        codes, (corpus.source, corpus.target)
    )
    vocabulary = JointVocabulary.from_tokens((), target_subwords, source_subwords)
    encoding = BpeEncoding(SubwordEncoder(codes, vocabulary))
    source = EncodedSentence((), ())

    rows = [encoding.encode_target(source, target) for target in targets]

    assert [encoding.decode_target(source, row) for row in rows] == targets
    expected_stream = [token_id for row in rows for token_id in [*row, EOS_ID]]
    assert encoding.encode_corpus(corpus).target.values.tolist() == expected_stream
