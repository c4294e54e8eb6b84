"""Translating patent XML without an XPath. The samples are model-written."""

import random
from dataclasses import replace

import pytest
from support.documents import (
    FAILING_WORD,
    SOURCE_SENTENCE,
    TARGET_SENTENCE,
    create_scripted_translator,
)
from support.office import (
    create_copying_translator,
    describe_patent,
    swap_ascii_case,
    translate_bytes,
)

from hybridmt import InputError

DOCTYPE = '<!DOCTYPE patent-document SYSTEM "patent.dtd">'
ST96 = "http://www.wipo.int/standards/XMLSchema/ST96"

# {text} is translated and {code} or {CODE} relabelled. Every "Rohr" must remain.
TEMPLATES = {
    "EPO": """<ep-patent-document lang="{code}"><SDOBI lang="de"><B260>de</B260><B540>
        <B541>{code}</B541><B542>{text}</B542><B541>fr</B541><B542>Rohr</B542></B540>
        <B711><snm>Rohr</snm></B711></SDOBI><abstract lang="{code}"><p>{text}</p></abstract>
        <description lang="{code}"><heading>{text}</heading><p><ul><li>{text}</li></ul></p>
        <p><tables><table><title>{text}</title><tgroup><tbody><row><entry>{text}</entry></row>
        </tbody></tgroup></table></tables></p></description>
        <claims lang="{code}"><claim><claim-text>{text}
        <claim-text>{text}<claim-text>{text}</claim-text></claim-text>{text}</claim-text></claim>
        </claims><claims lang="fr"><claim><claim-text>Rohr</claim-text></claim></claims>
        <drawings lang="de"/><ep-reference-list><p>Rohr</p></ep-reference-list>
        </ep-patent-document>""",
    "USPTO": """<us-patent-grant lang="{CODE}"><us-bibliographic-data-grant>
        <invention-title>{text}</invention-title><orgname>Rohr</orgname><us-references-cited>
        <invention-title>Rohr</invention-title></us-references-cited></us-bibliographic-data-grant>
        <us-claim-statement>{text}</us-claim-statement></us-patent-grant>""",
    "USPTO 2001": """<patent-application-publication><title-of-invention>{text}</title-of-invention>
        <subdoc-description><section><paragraph><number>[0001]</number> {text}</paragraph></section>
        </subdoc-description></patent-application-publication>""",
    "ST.32": """<PATDOC><SDOBI><B540><STEXT><PDAT>{text}</PDAT></STEXT></B540><ONM><STEXT>
        <PDAT>Rohr</PDAT></STEXT></ONM></SDOBI><SDOCL><CLM><PARA><PTEXT><PDAT>{text}</PDAT></PTEXT>
        </PARA></CLM></SDOCL></PATDOC>""",
    "JPO": """<jp-official-gazette lang="{code}"><description><technical-field>
        <p>{text}<br/>{text}</p></technical-field></description><foreign-language-body lang="fr">
        <claims><claim><claim-text>Rohr</claim-text></claim></claims></foreign-language-body>
        </jp-official-gazette>""",
    "CNIPA": """<b:PatentDocumentAndRelated xmlns:b="http://www.sipo.gov.cn/XMLSchema/business"
        lang="{code}"><b:InventionTitle>{text}</b:InventionTitle><b:Name>Rohr</b:Name><b:Abstract>
        <b:Paragraphs>{text}</b:Paragraphs></b:Abstract></b:PatentDocumentAndRelated>""",
    "ST.36": """<wo-published-application lang="{code}"><abstract>{text}</abstract>
        </wo-published-application>""",
    "ST.96": f"""<pat:PatentPublication xmlns:pat="{ST96}/Patent" xmlns:com="{ST96}/Common"
        com:languageCode="{{code}}"><pat:InventionTitle com:languageCode="fr">Rohr
        </pat:InventionTitle><pat:Description><com:P>{{text}}</com:P></pat:Description><pat:Claims>
        <pat:Claim><pat:ClaimTypeCategory>Rohr</pat:ClaimTypeCategory>
        <pat:ClaimText>{{text}}</pat:ClaimText></pat:Claim></pat:Claims></pat:PatentPublication>""",
}


def translate_patent(text, translator=None, **settings):
    output = translate_bytes(text.encode(), "xml", translator, **settings).decode()
    return output.partition("?>\n")[2].removesuffix("\n")


def translate_paragraph(content, doctype=DOCTYPE, **settings):
    document = f"{doctype}<patent-document><abstract><p>{content}</p></abstract></patent-document>"
    return translate_patent(document, **settings).partition("<p>")[2].rpartition("</p>")[0]


@pytest.mark.parametrize("office", TEMPLATES)
def test_text_in_the_source_language_is_translated_and_relabelled(office):
    source = TEMPLATES[office].format(text=SOURCE_SENTENCE, code="de", CODE="DE")
    expected_output = TEMPLATES[office].format(text=TARGET_SENTENCE, code="en", CODE="EN")
    assert translate_patent(source).split() == expected_output.split()


@pytest.mark.parametrize(
    "markup",
    [
        '<maths num="1"><math><mi>Hebel</mi></math></maths>',
        "<chemistry><chem>Hebel</chem></chemistry>",
        "<patcit><text>Hebel 12</text></patcit>",
        "<nplcit><book><title>Hebel</title></book></nplcit>",
        '<i lang="fr">Hebel</i>',
        '<b translate="no">Hebel</b>',
        '<?in-line-formulae end="lead"?>Hebel=a<sub>2</sub><?in-line-formulae end="tail"?>',
        "&unknown;",
    ],
)
def test_formula_or_citation_moves_unchanged(markup):
    output = translate_paragraph(f"Das Rohr hier das {markup} prüft.")
    assert output == f"The pipe here checks the {markup}."


def test_claim_text_in_a_reference_is_part_of_the_sentence():
    reference = "<dependent-claim-reference><claim-text>{}</claim-text></dependent-claim-reference>"
    output = translate_paragraph(f"Das Rohr das {reference.format('Hebel')} prüft.")
    assert output == f"The pipe checks the {reference.format('lever')}."


def test_standard_entities_are_read_as_characters():
    output = translate_paragraph("&ldquo;Das&rdquo; &agr;-Rohr &OHgr; das Hebel pr&uuml;ft &lt;")
    assert output == "“The” α-pipe Ω checks the lever &lt;"


def test_entity_in_an_attribute_is_kept():
    assert translate_paragraph('Rohr <img alt="5&deg;C"/>') == 'pipe <img alt="5&deg;C"/>'


def test_entity_that_the_document_redefines_is_kept():
    doctype = '<!DOCTYPE patent-document [<!ENTITY copy "ACME"><!ENTITY uuml "&#252;">]>'
    assert translate_paragraph("das &copy; pr&uuml;ft", doctype) == "checks the &copy;"


def test_st32_text_stays_in_pdat_elements():
    def create_document(*texts):
        content = "<PDAT>{}</PDAT><HIL><BOLD><PDAT>{}</PDAT></BOLD></HIL><PDAT>{}</PDAT>"
        return f"<PATDOC><SDOAB><PTEXT>{content.format(*texts)}</PTEXT></SDOAB></PATDOC>"

    output = translate_patent(create_document("Das Rohr das ", "Hebel", " prüft."))
    assert output == create_document("The pipe checks the ", "lever", ".")
    failing_document = create_document("Das ", FAILING_WORD, " prüft.")
    assert translate_patent(failing_document) == failing_document


def test_country_code_is_read_as_its_language():
    template = (
        '<cn-patent-document lang="{}"><abstract lang="{}">{}</abstract></cn-patent-document>'
    )
    translator = replace(create_scripted_translator(), languages=("zh-CN", "en-US"))
    output = translate_patent(template.format("ZH", "CN", "Rohr"), translator)
    assert output == template.format("EN", "EN", "pipe")


def test_xpath_replaces_the_sections_but_spares_other_languages():
    source = TEMPLATES["EPO"].format(text=SOURCE_SENTENCE, code="de")
    output = translate_patent(source, xpath="//p|//claim-text", keep="//tables")
    assert '<claims lang="fr"><claim><claim-text>Rohr<' in output
    assert f'<claims lang="en"><claim><claim-text>{TARGET_SENTENCE}' in output
    assert f"<li>{TARGET_SENTENCE}</li>" in output
    assert "<ep-reference-list><p>pipe</p>" in output
    for name in ["heading", "entry", "B542"]:
        assert f"<{name}>{SOURCE_SENTENCE}</{name}>" in output


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ('<patent-document lang="ja"><abstract>a</abstract></patent-document>', "as ja, but .* de"),
        ("<patent-document><claims><doc-page/></claims></patent-document>", "has no title"),
        ("<insurance><claims>Rohr</claims></insurance>", "not in a known format .* --xpath"),
    ],
)
def test_document_without_source_text_is_rejected(text, expected_message):
    with pytest.raises(InputError, match=f"stdin.*{expected_message}"):
        translate_patent(text)


def generate_claim_content(generator, depth=0):
    words = ["valve", "Gr&ouml;&szlig;e", "&agr;", "a &lt; b", "12.5", "弁", "H<sub>2</sub>O"]
    words += ["<maths><mi>x</mi></maths>", "<patcit><text>EP 1</text></patcit>", "<br/>"]
    items = []
    for _ in range(generator.randint(1, 5)):
        if depth < 3 and generator.random() < 0.25:
            name = generator.choice(["b", "claim-ref", "claim-text"])
            items.append(f"<{name}>a {generate_claim_content(generator, depth + 1)} b</{name}>")
        else:
            items.append(generator.choice(words))
    return " ".join(items)


@pytest.mark.parametrize("transform_line", [str, swap_ascii_case])
def test_copying_translator_gives_an_equivalent_document(transform_line):
    generator = random.Random(19)
    claims = "".join(
        f"<claim><claim-text>{generate_claim_content(generator)}</claim-text></claim>"
        for _ in range(100)
    )
    source = f"{DOCTYPE}<patent-document><claims>{claims}</claims></patent-document>".encode()
    output = translate_bytes(source, "xml", create_copying_translator(transform_line))
    assert describe_patent(output) == describe_patent(source)
