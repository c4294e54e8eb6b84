"""Translation of PO files, and their use as a corpus. The samples are model-written."""

import io
import random
import shutil
import subprocess

import polib
import pytest
from support.documents import (
    FAILING_WORD,
    FLAGGED_WORD,
    WARNING,
    create_scripted_translator,
    translate_document_text,
)
from support.text_formats import rewrite_text

from hybridmt import InputError
from hybridmt.formats.bilingual_files import detect_languages, read_sentence_pairs
from hybridmt.formats.documents import po
from hybridmt.formats.documents.po_syntax import read_po_file
from hybridmt.translation.results import Translation

ARABIC_FORMS = "nplurals=6; plural=n==0?0:n==1?1:n==2?2:n%100>=3&&n%100<=10?3:n%100>=11?4:5;"
RUSSIAN_FORMS = "nplurals=3; plural=n%10==1&&n%100!=11?0:n%10>=2&&n%10<=4&&n%100/10!=1?1:2;"
PLURAL_ENTRY = '#, c-format\nmsgid "{}"\nmsgid_plural "%d files"\nmsgstr[0] ""\nmsgstr[1] ""\n'

requires_msgfmt = pytest.mark.skipif(not shutil.which("msgfmt"), reason="msgfmt is not installed")


def create_header(language="en", plural_forms="nplurals=2; plural=n != 1;", charset="UTF-8"):
    return (
        f'# Title\nmsgid ""\nmsgstr ""\n"Language: {language}\\n"\n'
        f'"Content-Type: text/plain; charset={charset}\\n"\n"Plural-Forms: {plural_forms}\\n"\n\n'
    )


def run_msgfmt(catalog):
    """Check `catalog`, including its fuzzy entries, and return the MO file."""
    command = ["msgfmt", "--check", "--use-fuzzy", "-o", "-", "-"]
    result = subprocess.run(command, input=catalog.encode(), capture_output=True)
    assert result.returncode == 0, result.stderr.decode()
    return result.stdout


@pytest.fixture
def translate_entries(tmp_path):
    def translate_with_header(entries, **settings):
        text = translate_document_text(tmp_path / "a.po", create_header() + entries, **settings)
        assert text.startswith(create_header())
        return text.removeprefix(create_header())

    return translate_with_header


def test_empty_translation_is_filled_and_marked_fuzzy(translate_entries):
    template = (
        '#. Rohr\n#: a.c:1\n#, {}c-format\nmsgctxt "Rohr"\nmsgid ""\n"Rohr %s\\n"\nmsgstr "{}"\n'
    )
    assert translate_entries(template.format("", "")) == template.format("fuzzy, ", "pipe %s\\n")


@pytest.mark.parametrize("overwrite", [False, True])
def test_approved_obsolete_and_failed_entries_are_copied(translate_entries, overwrite):
    entries = (
        'msgid "Rohr"\nmsgstr  "tu" "be"\n\n#, fuzzy\n#~ msgid "Hebel"\n#~ msgstr ""\n\n'
        f'msgid "hier"\nmsgstr "there"\n\nmsgid "{FAILING_WORD}"\nmsgstr ""\n\n'
        'msgid "translator-credits"\nmsgstr ""\n\n# End\n'
    )
    assert translate_entries(entries, overwrite=overwrite) == entries


def test_fuzzy_translation_is_replaced_only_with_overwrite(translate_entries):
    entry = '# hybridmt: Old.\n#, fuzzy\n#| msgid "Rohre"\nmsgid "Rohr"\nmsgstr "tubes"\n'
    assert translate_entries(entry) == entry
    assert translate_entries(entry, overwrite=True) == '#, fuzzy\nmsgid "Rohr"\nmsgstr "pipe"\n'


def test_only_missing_plural_forms_are_filled(translate_entries):
    template = 'msgid "Rohr"\nmsgid_plural "Hebel"\nmsgstr[0] "tube"\nmsgstr[1] "{}"\n'
    assert translate_entries(template.format("")) == "#, fuzzy\n" + template.format("lever")


def test_failed_check_becomes_a_comment(translate_entries):
    translation = translate_entries(f'msgid "{FLAGGED_WORD}"\nmsgstr ""\n')
    assert translation.startswith(f"# hybridmt: {WARNING}\n#, fuzzy\n")


def test_wrapped_sentence_is_translated_whole(translate_entries):
    prefix = "Das Rohr hier " * 3
    entry = f'msgid "{prefix}das Hebel\\nprüft hier.\\n  -a\\tRohr\\a"\nmsgstr ""\n'
    translation = polib.pofile(translate_entries(entry))[0].msgstr
    assert translation == "The pipe here " * 3 + "checks the lever\nhere.\n  -a\tpipe\\a"


@requires_msgfmt
@pytest.mark.parametrize(
    ("language", "plural_forms", "singular", "expected_forms"),
    [
        ("ar", ARABIC_FORMS, "One file", ["%d files", "One file", *["%d files"] * 4]),
        ("ru", RUSSIAN_FORMS, "%d file", ["%d file", "%d files", "%d files"]),
        ("ru", RUSSIAN_FORMS, "One file", ["%d files"] * 3),
        ("ja", "nplurals=INTEGER; plural=EXPRESSION;", "%d file", ["%d files"]),
    ],
)
def test_plural_forms_follow_the_header(language, plural_forms, singular, expected_forms):
    source = create_header(language, plural_forms) + PLURAL_ENTRY.format(singular)
    catalog = rewrite_text(po, source, str, ("en", language))
    assert list(polib.pofile(catalog)[0].msgstr_plural.values()) == expected_forms
    run_msgfmt(catalog)


@requires_msgfmt
@pytest.mark.parametrize(
    "header",
    ["", create_header("", "nplurals=INTEGER; plural=EXPRESSION;", "CHARSET"), create_header()],
)
def test_template_gets_a_usable_header(header):
    catalog = rewrite_text(po, header + PLURAL_ENTRY.format("%d file"), str, ("en", "pl"))
    metadata = polib.pofile(catalog).metadata
    assert (metadata["Language"], metadata["Plural-Forms"][:10]) == ("pl", "nplurals=3")
    run_msgfmt(catalog)


@requires_msgfmt
@pytest.mark.parametrize(
    ("flag", "source", "output", "expected", "has_warning"),
    [
        ("c", "%s has %d", "%d in %s", "%2$d in %1$s", False),
        ("c", "%d percent", "%d % or 5%", "%d %% or 5%%", False),
        ("c", "%s has %d", "only %s %x", "only %s %d", True),
        ("python", "%s has %d", "%d in %s", "%s in %d", True),
        ("python", "%(a)s has %(b)d", "%(b)d in %(a)s", "%(b)d in %(a)s", False),
        ("python-brace", "Open {name}", "{Name} {", " {{ {name}", True),
        ("java", "Open {0}", "l'objet {0}", "l''objet {0}", False),
        ("qt", "%1 of %2", "%2", "%2 %1", True),
    ],
)
def test_format_directives_stay_valid(flag, source, output, expected, has_warning):
    entry = f'#, {flag}-format\nmsgid "{source}"\nmsgstr ""\n'
    catalog = rewrite_text(po, create_header() + entry, lambda _: output)
    (result,) = polib.pofile(catalog)
    assert (result.msgstr, "directives" in result.tcomment) == (expected, has_warning)
    run_msgfmt(catalog)


@pytest.mark.parametrize(
    ("message", "expected_chunks"),
    [
        ("%s: no such user: '%s'\\n", ["%s:", "no such user:", "'%s'"]),
        ("Options:\\n  -d, --delete USER   remove it", ["Options:", "remove it"]),
    ],
)
def test_command_line_syntax_is_outside_the_sentence(message, expected_chunks):
    chunks = []

    def copy_chunk(chunk):
        chunks.append(chunk)
        return Translation(chunk, chunk, [])

    source = f'msgid "{message}"\nmsgstr ""\n'
    output = io.BytesIO()
    translator = create_scripted_translator(copy_chunk, format="po")
    translator.translate_document(io.BytesIO(source.encode()), output)
    (entry,) = polib.pofile(output.getvalue().decode())
    assert (chunks, entry.msgstr) == (expected_chunks, entry.msgid)


def test_unusual_directives_are_hidden_from_the_system():
    entry = '#, c-format\nmsgid "read %<PRIu64> of % 5.1f"\nmsgstr ""\n'
    catalog = rewrite_text(po, create_header() + entry, str.upper)
    assert 'msgstr "READ %<PRIu64> OF % 5.1f"' in catalog


def test_legacy_charset_is_converted_and_line_endings_are_kept():
    entries = 'msgid "a"\nmsgstr "{}"\n'
    source = create_header(charset="ISO-8859-1") + entries.format("Gr\\366ße")
    catalog = rewrite_text(po, source.replace("\n", "\r\n").encode("latin-1"), str)
    assert catalog == (create_header() + entries.format("Größe")).replace("\n", "\r\n")


@pytest.mark.parametrize(
    ("source", "expected_message"),
    [
        (create_header("fr"), "has Language: fr, but the model translates de to en"),
        (create_header("en", "nplurals=2; plural=n;") + PLURAL_ENTRY, "Plural-Forms .* invalid"),
        (create_header("en", "nplurals=2; plural=id(n);") + PLURAL_ENTRY, "Plural-Forms"),
        ('msgid "a"\nmsgstr "b\n', "line 2: .*expected a keyword"),
        ('msgid "a"\nmsgid "b"\nmsgstr ""\n', "line 2: .*msgstr is missing"),
        ("", "neither a header nor a message"),
        ('msgstr "a"\n', "line 1: .*unexpected msgstr"),
    ],
)
def test_invalid_catalog_is_rejected(source, expected_message):
    with pytest.raises(InputError, match=expected_message):
        rewrite_text(po, source, str)


@requires_msgfmt
def test_random_catalogs_round_trip():
    fragments = ["word", " ", "long line " * 5, "\\n", "\\t", '\\"', "\\\\", "\\a", "\\303\\266"]
    fragments += ["%s", "%5.2f", "%%", "%<PRIu64>", "{901}", "阀", "#", "."]
    generator = random.Random(1)
    messages = (
        "".join(generator.choices(fragments, k=generator.randint(1, 8))) for _ in range(300)
    )
    source = create_header() + "".join(
        f'#, c-format\nmsgctxt "{index}"\nmsgid "{message}"\nmsgstr ""\n\n'
        for index, message in enumerate(messages)
    )
    catalog = rewrite_text(po, source, str)
    entries = read_po_file(io.BytesIO(catalog.encode())).messages
    assert len(entries) == 300
    for entry in entries:
        assert (entry.translations, entry.flags) == ([entry.values["msgid"]], ["fuzzy", "c-format"])
    assert rewrite_text(po, catalog, str.upper) == catalog
    run_msgfmt(catalog)


def read_pairs(path, text, language):
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    pairs = read_sentence_pairs(path, ("en", language))
    return [(pair.source, pair.target) for pair in pairs if pair.is_usable]


@pytest.mark.parametrize("suffix", ["po", "mo"])
def test_training_pairs_singular_with_the_form_for_one(tmp_path, suffix):
    forms = "".join(f'msgstr[{index}] "form {index}"\n' for index in range(6))
    text = create_header("ar", ARABIC_FORMS) + f'msgid "file"\nmsgid_plural "files"\n{forms}'
    content = polib.pofile(text).to_binary() if suffix == "mo" else text
    pairs = read_pairs(tmp_path / f"a.{suffix}", content, "ar")
    assert pairs == [("file", "form 1"), ("files", "form 5")]


@pytest.mark.parametrize("language", ["de@formal", "de_DE.UTF-8", "German"])
def test_training_reads_locale_names_and_numeric_escapes(tmp_path, language):
    text = create_header(language) + 'msgid "Size"\nmsgstr "Gr\\303\\266\\xc3" "\\x9f" "e"\n'
    assert read_pairs(tmp_path / "a.po", text, "de") == [("Size", "Größe")]
    assert detect_languages(tmp_path / "a.po") == ("en", "de")


def test_machine_output_is_not_training_data(tmp_path):
    source = create_header("de") + 'msgid "a"\nmsgstr "b"\n\n' + PLURAL_ENTRY.format("%d file")
    catalog = rewrite_text(po, source, str.title, ("en", "de"))
    assert read_pairs(tmp_path / "a.po", catalog, "de") == [("a", "b")]
