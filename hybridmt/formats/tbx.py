"""Term bases in TBX, in both the 2008 and the 2019 edition of ISO 30042."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from lxml import etree

from hybridmt.errors import InputError
from hybridmt.formats.documents.units import select_language_pair
from hybridmt.formats.documents.xml_stream import XML_LANG, Element, XmlStreamReader, get_local_name
from hybridmt.formats.glossary_entries import (
    FORCE,
    ConceptTerm,
    GlossaryEntry,
    create_entries,
    find_term_labels,
)
from hybridmt.formats.spreadsheets import normalize_cell, sanitize_xml_text
from hybridmt.storage.files import PathLike
from hybridmt.storage.outputs import open_protected_output
from hybridmt.text.languages import UNDETERMINED_LANGUAGE

_MISSING_LANGUAGE = "?"  # matches no language code


def read_tbx(path: PathLike, languages: Sequence[str]) -> Iterator[GlossaryEntry]:
    """Yield the entries of each concept of the term base `path`, as `create_entries` pairs them.

    `languages` is the source and the target language. If it is empty or contains "und", the file
    must have two languages, and the first is the source.
    Raises InputError if the file has terms but yields no pair.
    """
    file_languages: dict[str, None] = {}  # an ordered set
    has_pairs = False
    for concept in chain.from_iterable(XmlStreamReader(path).read_batches(_find_concepts)):
        terms_by_language = _read_terms(concept)
        file_languages.update(dict.fromkeys(terms_by_language))
        if languages and UNDETERMINED_LANGUAGE not in languages:
            language_pair = list(languages)
        elif len(file_languages) <= 2:
            language_pair = [*file_languages, _MISSING_LANGUAGE, _MISSING_LANGUAGE][:2]
        else:
            raise InputError(
                f"{path} has over two languages ({', '.join(file_languages)});"
                " export only two, with the source language first"
            )
        source_terms, target_terms = select_language_pair(terms_by_language, language_pair)
        sources = [term.text for term in source_terms or ()]
        for entry in create_entries(sources, target_terms or ()):
            has_pairs = True
            yield entry
    if file_languages and not has_pairs:
        raise InputError(
            f"{path} has terms in {', '.join(file_languages)}, and no concept with a term in both"
            f" {' and '.join(languages) or 'of two languages'}"
        )


def write_tbx(
    path: PathLike,
    languages: Sequence[str],
    concepts: Iterable[tuple[Sequence[str], str, str]],
    *,
    overwrite: bool = False,
) -> None:
    """Write `concepts` to `path` as a term base in the 2008 edition.

    Each concept is a term for each of `languages`, an example sentence for the first term, and the
    use of the others.
    Unless `overwrite` is true, raises InputError instead of replacing a file that a user wrote or
    edited.
    """
    languages = [sanitize_xml_text(language) for language in languages]
    root = etree.Element("martif", {"type": "TBX", XML_LANG: languages[0]})
    description = _add_nested_elements(root, "martifHeader", "fileDesc", "sourceDesc", "p")
    description.text = "Mined from a corpus by hybridmt"
    body = _add_nested_elements(root, "text", "body")
    for concept_number, (terms, example, use) in enumerate(concepts, 1):
        entry = etree.SubElement(body, "termEntry", id=f"c{concept_number}")
        for index, (language, term) in enumerate(zip(languages, terms, strict=False)):
            language_section = etree.SubElement(entry, "langSet", {XML_LANG: language})
            term_group = etree.SubElement(language_section, "tig")
            etree.SubElement(term_group, "term").text = sanitize_xml_text(term)
            if index == 0:
                context = etree.SubElement(term_group, "descrip", type="context")
                context.text = sanitize_xml_text(example)
            elif use != FORCE:
                etree.SubElement(term_group, "termNote", type="usageStatus").text = use
    data = etree.tostring(root, encoding="UTF-8", xml_declaration=True, pretty_print=True)
    with open_protected_output(path, overwrite=overwrite) as stream:
        stream.write(data)


def _find_concepts(root: Element) -> list[Element]:
    """Return the concept entries under `root`. Raises InputError if the document is not TBX."""
    if get_local_name(root) not in ("martif", "tbx"):
        raise InputError(f"its root element is <{get_local_name(root)}>, so it is not TBX")
    return list(root.iter("{*}termEntry", "{*}conceptEntry"))


def _read_terms(concept: Element) -> dict[str, list[ConceptTerm]]:
    """Return the non-empty terms of `concept`, by language code."""
    terms_by_language = defaultdict(list)
    for section in concept.iter("{*}langSet", "{*}langSec"):
        language = section.get(XML_LANG) or section.get("lang", "")
        for term in section.iter("{*}term"):
            text = normalize_cell("".join(term.itertext()))
            if text:
                terms_by_language[language].append(ConceptTerm(text, _read_labels(term)))
    return terms_by_language


def _read_labels(term: Element) -> frozenset[str]:
    """Return the labels that the notes in the term group of `term` give it."""
    group = next(term.iterancestors("{*}tig", "{*}ntig", "{*}termSec"), term.getparent())
    return find_term_labels(
        (element.get("type", get_local_name(element)), element.text or "")
        for element in group.iter("{*}*")
        if element is not term
    )


def _add_nested_elements(parent: Element, *tags: str) -> Element:
    """Add elements named `tags` under `parent`, each inside the last, and return the innermost."""
    for tag in tags:
        parent = etree.SubElement(parent, tag)
    return parent
