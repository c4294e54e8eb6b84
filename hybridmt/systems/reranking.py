"""Reranking of phrase-based n-best lists by a network (Long et al. 2016).

Even a briefly trained network can tell good word order from bad.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hybridmt.memory.phrases import SentenceMatches
from hybridmt.resources.loader import ModelResources
from hybridmt.runtime.settings import Runtime
from hybridmt.smt.decoder import Decoder, Derivation, NBestList
from hybridmt.smt.settings import DecoderSettings
from hybridmt.systems.components import create_pretranslator, create_term_finder
from hybridmt.systems.encodings.protocol import build_parallel_dataset
from hybridmt.systems.neural import NeuralSystem
from hybridmt.systems.phrase_based import PhraseBasedSystem
from hybridmt.systems.protocol import TokenSystem
from hybridmt.systems.settings import TunedParameters
from hybridmt.terms.types import Hypothesis, Term, TermConstraints
from hybridmt.text.corpus import Sentences

_NBEST_SETTINGS = DecoderSettings(xml_input="exclusive", n_best=24, distinct=True)
_MAX_BATCH_SENTENCES = 200


@dataclass(frozen=True)
class ScoredNBestList:
    """The best phrase-based translations of a sentence, with their reranking features."""

    marked_terms: list[Term]
    nbest_list: NBestList
    features: NDArray[np.float64]
    """A row for each translation: the decoder's score, the network's, and the word count."""

    def select_best(self, parameters: TunedParameters) -> Derivation:
        """Return the translation that scores best under the weights of `parameters`."""
        network_weight = parameters.rerank_weight
        weights = 1, network_weight, network_weight * parameters.rerank_length_bonus
        return self.nbest_list[int(np.argmax(self.features @ weights))]


@dataclass(frozen=True)
class RerankingSystem(TokenSystem):
    """Lets the network of `neural_system` choose among the n-best translations of `decoder`."""

    neural_system: NeuralSystem
    phrase_based_system: PhraseBasedSystem
    decoder: Decoder

    @property
    def uses_gpu(self) -> bool:
        """Whether the network is on a GPU."""
        return self.neural_system.uses_gpu

    @property
    def uses_pytorch(self) -> bool:
        """Whether the network runs in PyTorch."""
        return self.neural_system.uses_pytorch

    def validate_sentence(self, tokens: Sequence[str]) -> None:
        """Raise `LineError` if the network cannot encode `tokens`."""
        self.neural_system.validate_sentence(tokens)

    def translate_tokens(
        self, sentences: Sentences, constraints: TermConstraints, matches: SentenceMatches = ()
    ) -> list[Hypothesis]:
        """Return the best reranked translation of each of `sentences` under `constraints`."""
        hypotheses = []
        for start in range(0, len(sentences), _MAX_BATCH_SENTENCES):
            batch = slice(start, start + _MAX_BATCH_SENTENCES)
            scored_lists = self.score_nbest_lists(sentences[batch], constraints[batch])
            hypotheses += self.phrase_based_system.build_hypotheses(
                sentences[batch],
                [scored.select_best(self.neural_system.parameters) for scored in scored_lists],
                [scored.marked_terms for scored in scored_lists],
            )
        return hypotheses

    def score_nbest_lists(
        self, sentences: Sentences, constraints: TermConstraints
    ) -> list[ScoredNBestList]:
        """Decode `sentences` under `constraints`, and score each translation with the network."""
        encoding = self.neural_system.encoding
        marked_terms, marks = self.phrase_based_system.mark_terms(sentences, constraints)
        nbest_lists = self.decoder.decode_nbest_lists(sentences, marks)
        sources = encoding.encode_sources(sentences, constraints)
        scored_lists = []
        for source, terms, nbest_list in zip(sources, marked_terms, nbest_lists, strict=True):
            targets = [nbest_list[rank].words for rank in range(len(nbest_list))]
            pairs = build_parallel_dataset(encoding, [source] * len(targets), targets)
            network_scores = self.neural_system.engine.score_pairs(pairs)
            features = np.column_stack((nbest_list.scores, network_scores, list(map(len, targets))))
            scored_lists.append(ScoredNBestList(terms, nbest_list, features))
        return scored_lists


def load_reranking_system(
    resources: ModelResources, runtime: Runtime, neural_system: NeuralSystem
) -> RerankingSystem:
    """Combine `neural_system` with the embedded decoder for the model in `resources`."""
    decoder = Decoder(resources.smt_model, _NBEST_SETTINGS, runtime.threads)
    phrase_based_system = PhraseBasedSystem(
        decoder, create_term_finder(resources), create_pretranslator(resources)
    )
    return RerankingSystem(neural_system, phrase_based_system, decoder)
