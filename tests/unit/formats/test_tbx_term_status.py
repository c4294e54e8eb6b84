"""Selection of TBX terms by language and status. The samples are model-written."""

import pytest

from hybridmt import InputError
from hybridmt.formats.glossaries import read_glossary_entries

TBX_2008 = """<martif type="TBX" xml:lang="en"><text><body><termEntry>
<langSet xml:lang="en-US"><ntig><termGrp><term>pipe</term></termGrp></ntig><tig><term>duct</term>
<termNote type="administrativeStatus">deprecatedTerm-admn-sts</termNote></tig></langSet>
<langSet xml:lang="fr"><tig><term>tuyau</term></tig></langSet>
<langSet xml:lang="de"><tig><term>Rohr</term></tig><tig><term>Röhre</term></tig></langSet>
</termEntry></body></text></martif>"""
TBX_2019 = """<tbx xmlns="urn:iso:std:iso:30042:ed-2" xmlns:min="urn:min"><text><body><conceptEntry>
<langSec xml:lang="de"><termSec><term>Rohr</term></termSec><termSec><term>Röhre</term></termSec>
</langSec><langSec xml:lang="en"><termSec><term>tube</term></termSec><termSec><term>pipe</term>
<min:administrativeStatus>preferredTerm-admn-sts</min:administrativeStatus></termSec></langSec>
</conceptEntry></body></text></tbx>"""


@pytest.fixture(params=[TBX_2008, TBX_2019], ids=["2008", "2019"])
def term_base_path(request, tmp_path):
    (tmp_path / "a.tbx").write_text(request.param, "utf-8")
    return tmp_path / "a.tbx"


def test_each_source_term_gets_the_preferred_translation(term_base_path):
    entries = read_glossary_entries(term_base_path, languages=("de", "en"))
    assert [entry[:2] for entry in entries] == [("Rohr", "pipe"), ("Röhre", "pipe")]


def test_term_base_in_other_languages_is_rejected(term_base_path):
    with pytest.raises(InputError, match="no concept"):
        read_glossary_entries(term_base_path, languages=("zh", "en"))


@pytest.mark.parametrize(
    "note",
    [
        '<termNote type="administrativeStatus">deprecatedTerm-admn-sts</termNote>',
        '<termNote type="normativeAuthorization">supersededTerm</termNote>',
        '<termNote type="usageStatus">notRecommended</termNote>',
        '<termNote type="forbidden">true</termNote><termNote type="status">Approved</termNote>',
        '<descripGrp><descrip type="Status">Forbidden</descrip></descripGrp>',
    ],
)
def test_rejected_translation_becomes_a_forbidden_entry(tmp_path, note):
    text = TBX_2008.replace("<term>Röhre</term>", f"<term>Röhre</term>{note}").replace(
        "<term>Rohr</term>", '<term>Rohr</term><termNote type="forbidden">false</termNote>'
    )
    (tmp_path / "a.tbx").write_text(text, "utf-8")
    entries = read_glossary_entries(
        tmp_path / "a.tbx", "utf-8", ("en", "de"), includes_forbidden=True
    )
    assert entries[:2] == [("pipe", "Rohr", "force"), ("pipe", "Röhre", "forbid")]
