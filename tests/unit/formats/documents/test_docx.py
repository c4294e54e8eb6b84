"""Translating the paragraphs of DOCX files. The samples are model-written."""

import random
import re
from collections import Counter
from dataclasses import replace

import pytest
from support.documents import (
    FAILING_WORD,
    SOURCE_SENTENCE,
    TARGET_SENTENCE,
    create_scripted_translator,
    find_element_contents,
)
from support.office import (
    create_copying_translator,
    create_docx,
    create_field,
    create_field_character,
    create_run,
    describe_docx,
    read_parts,
    swap_ascii_case,
    translate_bytes,
)

from hybridmt import InputError
from hybridmt.translation.results import Translation

BOLD = "<w:b/>"
SUBSCRIPT = '<w:vertAlign w:val="subscript"/>'
PARAGRAPH = f"<w:p>{create_run(SOURCE_SENTENCE)}</w:p>"
EQUATION = "<m:oMath><m:r><m:t>Hebel</m:t></m:r></m:oMath>"
DELETION = f'<w:del w:id="1">{create_run("<w:delText>Hebel </w:delText>")}</w:del>'
IMAGE = create_run('<w:drawing><wp:inline id="7"/></w:drawing>')
NOTE_REFERENCE = create_run('<w:footnoteReference w:id="2"/>')


def translate_body(body, translator=None):
    output = translate_bytes(create_docx(body), "docx", translator)
    (content,) = find_element_contents("w:body", read_parts(output)["word/document.xml"].decode())
    return content


def translate_paragraph(*content):
    return translate_body(f"<w:p>{''.join(content)}</w:p>")[len("<w:p>") : -len("</w:p>")]


def get_text(xml):
    return "".join(find_element_contents("w:t", xml))


def test_runs_that_split_a_word_are_merged():
    output = translate_paragraph(
        create_run("Das Ro"),
        '<w:proofErr w:type="spellStart"/>',
        create_run("hr hier das He", '<w:lang w:val="de-DE"/><w:spacing w:val="-2"/>'),
        create_run("<w:lastRenderedPageBreak/><w:softHyphen/><w:t>bel</w:t>"),
        create_run(" prüft.", '<w:rFonts w:hint="eastAsia"/>'),
    )
    assert output == create_run(TARGET_SENTENCE)


def test_formatting_follows_its_word():
    output = translate_paragraph(
        create_run("Das Rohr hier das "),
        create_run("He", BOLD),
        create_run("bel", BOLD),
        create_run(" prüft."),
    )
    expected_runs = [("The pipe here checks the ",), ("lever", BOLD), (".",)]
    assert output == "".join(create_run(*arguments) for arguments in expected_runs)


def test_subscripted_variable_is_copied():
    output = translate_paragraph(
        create_run("Das V"), create_run("in", SUBSCRIPT), create_run(" hier")
    )
    assert output == create_run("The V") + create_run("in", SUBSCRIPT) + create_run(" here")


@pytest.mark.parametrize(
    "template",
    [
        '<w:hyperlink w:anchor="a">{}</w:hyperlink>',
        '<w:ins w:id="3" w:author="A">{}</w:ins>',
        '<w:sdt><w:sdtPr><w:id w:val="1"/></w:sdtPr><w:sdtContent>{}</w:sdtContent></w:sdt>',
        '<w:commentRangeStart w:id="0"/>{}<w:commentRangeEnd w:id="0"/>',
        '<w:bookmarkStart w:id="0" w:name="a"/>{}<w:bookmarkEnd w:id="0"/>',
        '<w:fldSimple w:instr=" REF a ">{}</w:fldSimple>',
        create_field(' HYPERLINK "Rohr.html" ', "{}"),
    ],
)
def test_container_encloses_the_translation_of_its_text(template):
    output = translate_paragraph(
        create_run("Das Rohr hier das "),
        template.format(create_run("Hebel", BOLD)),
        create_run(" prüft."),
    )
    expected_content = template.format(create_run("lever", BOLD))
    assert output == create_run("The pipe here checks the ") + expected_content + create_run(".")


@pytest.mark.parametrize(
    "markup",
    [
        EQUATION,
        IMAGE,
        create_field(" REF a \\r ", create_run("12")),
        create_field(" MERGEFIELD Name ", create_run("Hebel")),
        f'<w:fldSimple w:instr=" AUTHOR ">{create_run("Hebel")}</w:fldSimple>',
        create_run("Hebel", '<w:rFonts w:ascii="Symbol"/>'),
        create_run("Hebel", '<w:rStyle w:val="VerbatimChar"/>'),
        f"<w:sdt><w:sdtPr><w:date/></w:sdtPr><w:sdtContent>{create_run('Hebel')}</w:sdtContent>"
        "</w:sdt>",
    ],
)
def test_untranslatable_content_moves_like_a_word(markup):
    output = translate_paragraph(create_run("Das Rohr hier das "), markup, create_run(" prüft."))
    assert output == create_run("The pipe here checks the ") + markup + create_run(".")


@pytest.mark.parametrize("markup", [DELETION, create_run("Hebel ", "<w:vanish/>")])
def test_deleted_or_hidden_text_is_kept_out_of_the_sentence(markup):
    output = translate_paragraph(create_run("Das "), markup, create_run("Rohr hier."))
    assert output == create_run("The ") + markup + create_run("pipe here.")


def test_deletion_within_a_word_stays_with_that_word():
    output = translate_paragraph(create_run("Ro"), DELETION, create_run("hr hier"))
    assert output == create_run("pipe") + DELETION + create_run(" here")


@pytest.mark.parametrize(
    "reference",
    [NOTE_REFERENCE, create_run('<w:footnoteReference w:customMarkFollows="1"/><w:t>a</w:t>')],
)
def test_note_reference_stays_after_its_word(reference):
    output = translate_paragraph(create_run("Das Rohr das Hebel"), reference, create_run(" prüft."))
    assert output == create_run("The pipe checks the lever") + reference + create_run(".")


@pytest.mark.parametrize(
    "separator",
    [create_run("<w:tab/>"), create_run("<w:br/>"), create_run("    ", '<w:u w:val="single"/>')],
)
def test_tab_break_or_form_blank_separates_words(separator):
    output = translate_paragraph(create_run("Rohr"), separator, create_run("Hebel"))
    assert output == create_run("pipe") + separator + create_run("lever")


def test_spaces_that_align_columns_are_kept():
    template = "{}" + " " * 66 + "{}" + " " * 36 + "{} "
    output = translate_paragraph(create_run(template.format("das Rohr", "prüft", "hier")))
    assert output == create_run(template.format("the pipe", "checks", "here"))


def test_word_outside_all_containers_keeps_the_font():
    size = '<w:sz w:val="40"/>'
    links = [f"<w:hyperlink>{create_run(word, size)}</w:hyperlink>" for word in ["a ", "b"]]
    translator = create_scripted_translator(lambda line: Translation(line, "a new b", []))
    assert create_run(" ", size) in translate_body(f"<w:p>{''.join(links)}</w:p>", translator)


def test_no_break_hyphen_survives_in_a_copied_word():
    output = translate_paragraph(create_run("<w:t>Rohr A</w:t><w:noBreakHyphen/><w:t>1</w:t>"))
    assert find_element_contents("w:t", output) == ["pipe A", "1"]
    assert "<w:noBreakHyphen/>" in output


def test_ruby_base_is_translated_without_its_reading():
    ruby = f"<w:rt>{create_run('x')}</w:rt><w:rubyBase>{create_run('Rohr')}</w:rubyBase>"
    output = translate_paragraph(create_run("Das "), create_run(f"<w:ruby>{ruby}</w:ruby>"))
    assert output == create_run("The pipe")


def test_literal_placeholder_and_markup_characters_stay_text():
    output = translate_paragraph(create_run("Rohr {901} &lt;w:b/&gt; &amp; "), EQUATION)
    assert output == create_run("pipe {901} &lt;w:b/&gt; &amp; ") + EQUATION


def test_table_of_contents_keeps_its_fields():
    def create_contents(title):
        entry = (
            create_run(title) + create_run("<w:tab/>") + create_field("PAGEREF a", create_run("3"))
        )
        link = f'<w:hyperlink w:anchor="a">{entry}</w:hyperlink>'
        end = create_field_character("end")
        return f"<w:p>{create_field('TOC', '').removesuffix(end)}{link}</w:p><w:p>{link}{end}</w:p>"

    assert translate_body(create_contents("Das Rohr")) == create_contents("The pipe")


def test_tables_and_text_boxes_are_translated():
    def create_body(sentence):
        paragraph = f"<w:p>{create_run(sentence)}</w:p>"
        content = f"<w:txbxContent>{paragraph}</w:txbxContent>"
        box = f"<w:drawing><wp:anchor>{content}</wp:anchor></w:drawing>"
        numbering = '<w:pPr><w:numPr><w:numId w:val="1"/></w:numPr></w:pPr>'
        return (
            f"<w:tbl><w:tr><w:tc>{paragraph}</w:tc></w:tr></w:tbl>"
            f"<w:p>{numbering}{create_run(box)}{create_run(sentence)}</w:p><w:sectPr/>"
        )

    assert translate_body(create_body(SOURCE_SENTENCE)) == create_body(TARGET_SENTENCE)


@pytest.mark.parametrize(
    "body",
    [
        f'<w:p><w:pPr><w:pStyle w:val="SourceCode"/></w:pPr>{create_run("Rohr")}</w:p>',
        f"<w:sdt><w:sdtPr><w:bibliography/></w:sdtPr><w:sdtContent>{PARAGRAPH}</w:sdtContent></w:sdt>",
        f"<w:p><w:del><w:r><w:pict>{PARAGRAPH}</w:pict></w:r></w:del></w:p>",
        f'<w:p><w:pPr><w:pStyle w:val="Bibliography"/></w:pPr>{create_run("Rohr")}</w:p>',
        f"<w:p><w:moveFrom>{create_run('Rohr')}</w:moveFrom></w:p>",
    ],
)
def test_code_generated_and_deleted_paragraphs_are_unchanged(body):
    assert translate_body(body) == body


def test_translated_content_control_is_unbound():
    control = "<w:sdt><w:sdtPr><w:dataBinding/></w:sdtPr><w:sdtContent>{}</w:sdtContent></w:sdt>"
    assert "dataBinding" not in translate_body(control.format(PARAGRAPH))
    assert "dataBinding" not in translate_paragraph(control.format(create_run("Rohr")))
    copied_control = control.format(create_run("ACME"))
    assert copied_control in translate_paragraph(create_run("Rohr "), copied_control)


@pytest.mark.parametrize("consistent", [False, True])
def test_all_text_parts_are_translated(consistent):
    kinds = ["header", "footer", "footnotes", "endnotes", "comments"]
    translator = create_scripted_translator()
    batches = []

    def translate_lines(lines):
        batches.append(lines)
        return translator.translate_lines(lines)

    source = create_docx(PARAGRAPH, **dict.fromkeys(kinds, PARAGRAPH))
    recorder = replace(translator, translate_lines=translate_lines)
    parts = read_parts(translate_bytes(source, "docx", recorder, consistent=consistent))
    assert list(parts) == list(read_parts(source))
    assert parts["word/media/image.png"] == bytes(range(256))
    for kind in ["document", *kinds]:
        assert get_text(parts[f"word/{kind}.xml"].decode()) == TARGET_SENTENCE
    assert len(batches) == (1 if consistent else 6)


def test_strict_document_is_translated():
    source = create_docx(PARAGRAPH, "http://purl.oclc.org/ooxml/wordprocessingml/main")
    document = read_parts(translate_bytes(source, "docx"))["word/document.xml"].decode()
    assert get_text(document) == TARGET_SENTENCE


@pytest.mark.parametrize(
    ("language", "expected_attributes"),
    [
        ("en", 'w:val="en-US"'),
        ("en_GB", 'w:val="en-GB"'),
        ("zh", 'w:val="de-DE" w:eastAsia="zh-CN"'),
    ],
)
def test_proofing_language_becomes_the_target_language(language, expected_attributes):
    german = '<w:lang w:val="de-DE"/>'
    source = create_docx(f"<w:p>{create_run('Rohr', german)}</w:p>", styles=german)
    translator = replace(create_scripted_translator(), languages=("de", language))
    parts = read_parts(translate_bytes(source, "docx", translator))
    for name in ["word/document.xml", "word/styles.xml"]:
        assert re.findall("<w:lang (.*?)/>", parts[name].decode()) == [expected_attributes]


def test_failed_paragraph_is_unchanged_and_reported_by_number():
    failing_paragraph = f"<w:p>{create_run('Rohr ')}{create_run(FAILING_WORD, BOLD)}</w:p>"
    translator = create_scripted_translator()
    output = translate_body(PARAGRAPH + failing_paragraph, translator)
    assert output == f"<w:p>{create_run(TARGET_SENTENCE)}</w:p>{failing_paragraph}"
    (failure,) = translator.summary.failures
    assert "line 2" in failure


def test_many_bookmarks_around_one_heading_are_kept():
    starts = "".join(f'<w:bookmarkStart w:id="{number}"/>' for number in range(600))
    ends = "".join(f'<w:bookmarkEnd w:id="{number}"/>' for number in reversed(range(600)))
    output = translate_paragraph(starts, create_run("Rohr"), ends)
    assert output == starts + create_run("pipe") + ends


def test_excessive_nesting_is_rejected():
    content = create_run("Rohr")
    for _ in range(150):
        for _ in range(4):
            content = f'<w:bookmarkStart w:id="1"/>{content}<w:bookmarkEnd w:id="1"/>'
        content = f"<w:smartTag>{content}</w:smartTag>"
    with pytest.raises(InputError, match="nested too deeply"):
        translate_paragraph(content)


def test_document_is_translated_in_batches(monkeypatch):
    monkeypatch.setattr("hybridmt.formats.documents.xml_stream._BLOCK_BYTES", 90)
    monkeypatch.setattr("hybridmt.formats.documents.docx._XML_BYTES_PER_CHARACTER", 0)
    content = f"<w:sdtContent>{PARAGRAPH * 4}</w:sdtContent>"
    control = f"<w:sdt><w:sdtPr><w:citation/></w:sdtPr>{content}</w:sdt>"
    table = "<w:tbl><w:tblPr/><w:tr><w:tc>{0}</w:tc><w:tc>{0}</w:tc></w:tr></w:tbl>{0}"
    expected_paragraph = f"<w:p>{create_run(TARGET_SENTENCE)}</w:p>"
    output = translate_body((table.format(PARAGRAPH) + control) * 3)
    assert output == (table.format(expected_paragraph) + control) * 3


def generate_content(generator, depth=0):
    """Return random paragraph content that starts and ends with a word."""
    properties = generator.choice(["", "", BOLD, "<w:i/>"])
    word = generator.choice(["valve", "Größe", "a&amp;b", "A-1", "12.5", "弁"])
    kind = generator.randrange(6) if depth < 3 else 0
    if kind == 0:
        index = generator.choice([0, 1])
        return create_run(word[:index], properties) + create_run(word[index:], properties)
    content = generate_content(generator, depth + 1)
    if kind == 1:
        number = generator.randrange(10**6)
        templates = [
            "<w:hyperlink>{}</w:hyperlink>",
            "<w:ins>{}</w:ins>",
            f'<w:bookmarkStart w:id="{number}"/>{{}}<w:bookmarkEnd w:id="{number}"/>',
            create_field("HYPERLINK a", "{}"),
        ]
        return generator.choice(templates).format(content)
    space = create_run(" ", properties)
    words = [EQUATION, IMAGE, create_field("PAGE", create_run("3"))]
    separators = [space, space, space + DELETION, NOTE_REFERENCE + space, create_run("<w:tab/>")]
    separator = generator.choice([*separators, space + generator.choice(words) + space])
    return content + separator + generate_content(generator, depth + 1)


@pytest.fixture(scope="module")
def random_document():
    generator = random.Random(19)
    return create_docx("".join(f"<w:p>{generate_content(generator)}</w:p>" for _ in range(80)))


@pytest.mark.parametrize("transform_line", [str, swap_ascii_case])
def test_copying_translator_gives_an_equivalent_document(random_document, transform_line):
    output = translate_bytes(random_document, "docx", create_copying_translator(transform_line))
    assert describe_docx(output) == describe_docx(random_document)


def test_reordering_loses_no_markup_and_keeps_fields_nested(random_document):
    def reverse_words(line):
        return Translation(line, " ".join(reversed(line.split())), [])

    def count_markup(data):
        description = describe_docx(data)["word/document.xml"]
        return Counter(str(item[:3]) for item in description if len(item[0]) > 1)

    output = translate_bytes(random_document, "docx", create_scripted_translator(reverse_words))
    assert count_markup(output) == count_markup(random_document)
    document = read_parts(output)["word/document.xml"].decode()
    assert "{9" not in document
    field_codes = "".join(re.findall(r'fldCharType="(.)', document))
    while "bse" in field_codes:
        field_codes = field_codes.replace("bse", "")
    assert field_codes == ""
