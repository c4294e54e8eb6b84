"""The element names of patent XML, and what each means for translation.

One table serves WIPO ST.32, ST.36 and ST.96 and the offices' variants of them, since a name is
compared without its namespace, its case and its hyphens: `claim-text` equals `pat:ClaimText`.
"""

import re

from hybridmt.formats.documents.xml_stream import Element, get_local_name

_ROOT_TAG_PATTERN = re.compile(
    r"""
    \{ (?: http://[^}]*/ST96/\w*Patent | urn:us:gov:doc:uspto:patent
         | http://www\.sipo\.gov\.cn/XMLSchema/business ) \} .+
    | (?:\{[^}]*\})? (?:\w+-)* (?:
        patent-(?:document|grant|application|publication|data) | application-(?:body|publication)
        | official-gazette | published-application | utility-model | PATDOC )
    """,
    re.VERBOSE,
)


def _parse_names(names: str) -> frozenset[str]:
    return frozenset(names.replace("-", "").split())


_TITLES = _parse_names("invention-title title-of-invention b542")

SECTIONS = _TITLES | _parse_names(
    """
    abstract description claims claim-statement us-claim-statement cn-abstract cn-claims
    b540 sdoab sdode sdocl subdoc-abstract subdoc-description subdoc-claims specification claim-set
    """
)
"""The elements within which text is translated."""

TEXT_BLOCKS = _TITLES | _parse_names(
    """
    p heading claim-text li dt dd entry title table-title footnote endnote
    paragraph paragraphs ptext stext
    """
)
"""The elements whose content is one segment."""

CONTAINERS = SECTIONS | {"claim"}
"""The elements that are a segment only if they have text outside their children."""

BLOCKS = (
    TEXT_BLOCKS
    | CONTAINERS
    | _parse_names(
        """
    ul ol dl lists lst tables table table-details table-cwu ipoasis-table cwu
    number claim-number claim-label-text boundary-data
    """
    )
)
"""The elements that end a sentence."""

UNTRANSLATED = _parse_names(
    """
    maths math math-cwu math-us f inline-formula chemistry chem chemistry-cwu chem-us
    chemical-formulae pre program-listing sequence-list sequence-cwu seqlst-us img image emi
    patcit nplcit cit dnum patent-citation npl-citation bio-deposit
    citation us-citation references-cited us-references-cited search-report-data
    related-documents us-related-documents
    del boundary-data
    """
)
"""Formulae, chemistry, sequences, code, citations, deletions, and the page headers of OCR text."""


def is_patent(root: Element) -> bool:
    """Return whether `root` is the root element of a patent document."""
    return bool(_ROOT_TAG_PATTERN.fullmatch(root.tag))


def get_schema_name(node: Element) -> str:
    """Return the name of `node` as the tables of this module have it; empty for a non-element."""
    if node.tag == "claim-text" and node.getparent().tag == "dependent-claim-reference":
        return "claimref"  # The USPTO's applications of 2001 to 2004 use the block's name inline.
    return get_local_name(node).replace("-", "").lower()
