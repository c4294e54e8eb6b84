import pytest
from support.samples import build_aligned_corpus

from hybridmt.nmt.vocabulary import JointVocabulary
from hybridmt.systems.encodings.posunk import CONTROL_TOKENS, PosUnkEncoding, learn_dictionary
from hybridmt.systems.encodings.protocol import EncodedSentence

# The example of Luong et al. (2015), with an unlinked word and a distant one added.
SOURCE = ["the", "ecotax", "portico", "in", "pont-de-buis", *["in"] * 8, "far"]
TARGET = ["le", "portique", "écotaxe", "de", "pont-de-buis", "loin", "extra"]
LINKS = [(0, 0), (2, 1), (1, 2), (3, 3), (4, 4), (13, 5)]
ENCODED_TARGET = "le <unkpos_-1> <unkpos_1> de <unkpos_0> <unkpos_null> <unkpos_null>".split()
CORPUS = build_aligned_corpus([SOURCE], [TARGET], [LINKS])
VOCABULARY = JointVocabulary.from_tokens(CONTROL_TOKENS, ["le", "de"], ["the", "in"])
TARGET_IDS = VOCABULARY.encode_source(ENCODED_TARGET).tolist()


@pytest.fixture
def encoding():
    return PosUnkEncoding(VOCABULARY, learn_dictionary(CORPUS, VOCABULARY))


def test_corpus_is_encoded_with_the_offsets_of_its_links(encoding):
    assert encoding.encode_corpus(CORPUS).target.values[:-1].tolist() == TARGET_IDS


def test_target_without_links_gets_the_same_offsets(encoding):
    assert encoding.encode_target(EncodedSentence(SOURCE, ()), TARGET) == TARGET_IDS


def test_offsets_are_restored_by_dictionary_or_copy(encoding):
    assert encoding.decode_target(EncodedSentence(SOURCE, ()), TARGET_IDS) == TARGET[:5]


def test_offset_beyond_the_sentence_takes_the_word_at_that_end(encoding):
    token_ids = VOCABULARY.encode_source(["<unkpos_7>", "<unkpos_-7>"])
    assert encoding.decode_target(EncodedSentence(["new"], ()), token_ids) == ["new", "new"]
