"""Settings of the phrase-based decoder and of its tuning."""

from dataclasses import dataclass

from hybridmt.errors import InputError

XML_MODES = ("pass-through", "exclusive", "inclusive", "constraint", "ignore")
DEFAULT_TUNING_ROUNDS = 6

_MAX_INT32 = 2**31 - 1


@dataclass(frozen=True)
class DecoderSettings:
    """The search, input and n-best settings of a `Decoder`. An invalid value raises InputError."""

    stack_size: int = 100
    """The maximum number of hypotheses kept in each stack."""
    pop_limit: int = 400
    """The number of hypotheses scored for each stack; 0 for all, as in Moses's normal search."""
    beam_threshold: float = 1e-5
    """Prunes hypotheses whose probability is below this fraction of their stack's best."""
    distortion_limit: int | None = None
    """The longest jump in source words; None for the model's. Outside 0 to 63, it counts as 63."""
    max_phrase_length: int = 20
    """The maximum number of source words in a phrase from a table."""
    table_limit: int | None = None
    """The maximum number of translations of a source phrase; None for each table's limit."""
    drop_unknown: bool = False
    """Whether to drop unknown words that contain no digit, instead of copying them."""
    xml_input: str = "pass-through"
    """How input markup is treated, as with Moses's -xml-input; one of `XML_MODES`."""
    placeholders: bool = False
    """Whether the entity of an `<ne>` tag replaces the translation of the tagged word."""
    n_best: int = 1
    """The maximum number of derivations returned for a sentence."""
    distinct: bool = False
    """Whether the derivations of an n-best list must differ in their target words."""
    n_best_factor: int = 20
    """With `distinct`, at most `n_best * n_best_factor` derivations are examined."""
    early_distortion: bool = False
    """Whether a forward jump also pays for the jump back, as with -early-distortion-cost."""
    monotone_at_punctuation: bool = False
    """Whether no phrase is reordered across a punctuation mark."""
    mbr_size: int = 0
    """The number of distinct translations for minimum Bayes risk selection; 0 for none."""
    mbr_scale: float = 1.0
    """The factor by which minimum Bayes risk selection multiplies the model scores."""

    def __post_init__(self) -> None:
        if self.xml_input not in XML_MODES:
            raise InputError(
                f"xml_input={self.xml_input!r} (-xml-input) is unknown;"
                f" specify one of {', '.join(XML_MODES)}"
            )
        if not 0 <= self.beam_threshold <= 1:
            raise InputError(
                f"beam_threshold={self.beam_threshold} (-beam-threshold) is out of range;"
                " specify 0 to 1"
            )
        if not 0 <= self.mbr_scale <= _MAX_INT32:
            raise InputError(
                f"mbr_scale={self.mbr_scale} (-mbr-scale) is out of range; specify 0 or more"
            )
        for name, value, minimum in (
            ("stack_size", self.stack_size, 1),
            ("max_phrase_length", self.max_phrase_length, 1),
            ("n_best", self.n_best, 1),
            ("n_best_factor", self.n_best_factor, 1),
            ("pop_limit", self.pop_limit, 0),
            ("mbr_size", self.mbr_size, 0),
        ):
            if not minimum <= value <= _MAX_INT32:
                raise InputError(
                    f"{name}={value} is out of range; specify {minimum} to {_MAX_INT32}"
                )
