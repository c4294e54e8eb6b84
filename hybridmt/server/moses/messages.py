"""The parameters and results of mosesserver's methods, as defined in Moses's moses/server/."""

import re
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Annotated, Any, Protocol

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field

from hybridmt.errors import InputError
from hybridmt.formats.moses_ini import FeatureWeights, format_weights
from hybridmt.formats.moses_xml import split_words
from hybridmt.smt.model import SmtModel
from hybridmt.smt.moses_text import sort_in_moses_order
from hybridmt.text.spans import Span

MAX_NBEST_SIZE = 1000
MAX_NBEST_WORDS = 100_000
"""The maximum product of `nbest` and the number of source words."""
MAX_UPDATE_WORDS = 1000

_MAX_SEARCH_LIMIT = 10_000
_LINK = re.compile(r"([0-9]{1,9})-([0-9]{1,9})")

_SearchLimit = Annotated[int, Field(ge=1, le=_MAX_SEARCH_LIMIT)]
Link = tuple[int, int]
"""A source word index and a target word index."""


class TranslateParameters(BaseModel):
    """The struct that `translate` takes. In it, the names have hyphens for underscores."""

    model_config = ConfigDict(alias_generator=lambda name: name.replace("_", "-"))

    text: str
    align: bool = False
    word_align: bool = False
    omits_segmentation: bool = Field(False, alias="no-ReportSegmentation")
    nbest: int | None = Field(None, ge=0, le=MAX_NBEST_SIZE)
    nbest_distinct: bool | None = None
    add_score_breakdown: bool = False
    xml_input: str | None = None
    stack: _SearchLimit | None = None
    cube_pruning_pop_limit: _SearchLimit | None = None
    session_id: int | None = Field(None, ge=0, lt=2**31)

    @property
    def marks_segmentation(self) -> bool:
        """Whether each target phrase is followed by its source span, as in `|0-1|`."""
        return self.align and not self.omits_segmentation


class UpdateParameters(BaseModel):
    """The struct that `updater` takes."""

    source: str = Field(pattern=r"\S")
    target: str = Field(pattern=r"\S")
    alignment: str = ""

    def parse_links(self) -> list[Link]:
        """Return the links of `alignment`. Raises `InputError` if one is not in the sentences."""
        source_length, target_length = (
            len(split_sentence(text)) for text in (self.source, self.target)
        )
        links = set()
        for text in self.alignment.split():
            match = _LINK.fullmatch(text)
            if not match or int(match[1]) >= source_length or int(match[2]) >= target_length:
                raise InputError(
                    f"the alignment point {text!r} is not in the sentences of {source_length} and"
                    f" {target_length} words; write source-target with 0-based word indices"
                )
            links.add((int(match[1]), int(match[2])))
        return sorted(links)


@dataclass(frozen=True)
class MosesHypothesis:
    """One translation. `phrases` and `links` are None unless the response is to include them."""

    text: str
    phrases: Sequence[tuple[Span, Span]] | None = None
    """The source and target word span of each phrase, in target order."""
    links: Sequence[Link] | None = None
    score: float = 0.0
    feature_values: FeatureWeights = field(default_factory=dict)


@dataclass(frozen=True)
class MosesResult:
    """The `translation` of one text, and its `nbest_list`, which is empty unless requested."""

    translation: MosesHypothesis
    nbest_list: Sequence[MosesHypothesis]


class MosesBackend(Protocol):
    """Executes mosesserver's methods through the request queue."""

    def submit_translation(self, parameters: TranslateParameters) -> Future[list[MosesResult]]:
        """Schedule the translation of `parameters.text`. The future's list has one result."""

    def submit_update(self, parameters: UpdateParameters) -> Future[list[object]]:
        """Schedule the addition of the sentence pair in `parameters`."""


def split_sentence(text: str) -> list[str]:
    """Split `text` into words as Moses does, and also at line feeds."""
    return split_words(text.replace("\n", " "))


def select_tunable_values(model: SmtModel, features: NDArray[np.float64]) -> FeatureWeights:
    """Return the values in the vector `features` of each tunable feature of `model`."""
    values = model.split_vector(features)
    tunable_features = [feature for feature in model.features if feature.is_tunable]
    return {feature.name: values[feature.name] for feature in sort_in_moses_order(tunable_features)}


def format_translate_response(
    result: MosesResult, parameters: TranslateParameters
) -> dict[str, Any]:
    """Return the struct with which mosesserver reports `result` for `parameters`."""
    response = _format_hypothesis(result.translation, "text")
    if parameters.session_id:
        response["session-id"] = parameters.session_id
    if result.nbest_list:
        response["nbest"] = []
        for hypothesis in result.nbest_list:
            entry = _format_hypothesis(hypothesis, "hyp") | {"totalScore": hypothesis.score}
            if parameters.add_score_breakdown:
                values = hypothesis.feature_values
                entry["fvals"] = format_weights(values, " ")
                entry["scores"] = {name: [dense, {}] for name, dense in values.items()}
            response["nbest"].append(entry)
    return response


def _format_hypothesis(hypothesis: MosesHypothesis, text_key: str) -> dict[str, Any]:
    """Return the struct for `hypothesis`, with its text under `text_key`."""
    record: dict[str, Any] = {text_key: hypothesis.text}
    if hypothesis.phrases is not None:
        record["align"] = [
            {
                "src-start": source.start,
                "src-end": source.stop - 1,
                "tgt-start": target.start,
                "tgt-end": target.stop - 1,
            }
            for source, target in hypothesis.phrases
        ]
    if hypothesis.links is not None:
        record["word-align"] = [
            {"source-word": source, "target-word": target} for source, target in hypothesis.links
        ]
    return record
