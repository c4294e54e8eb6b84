import openpyxl
import pytest

from hybridmt.errors import InputError
from hybridmt.formats.glossaries import read_glossary_entries, read_sentence_pairs
from hybridmt.formats.glossary_entries import GlossaryEntry
from hybridmt.formats.spreadsheets import write_rows

ENTRIES = [GlossaryEntry("Rohr, rund", 'pipe 5"'), GlossaryEntry("=A1", "b; c")]


@pytest.mark.parametrize(
    "text",
    [
        '\ufeff Rohr,\xa0rund \tpipe 5"\tnote\r\n\t\t\r\n=A1\t"b; c"\r\n',
        '"Rohr, rund","pipe 5"""\r=A1,b; c\r',
        'Our terms;\n;\nSource;Target\nRohr, rund;"pipe 5"""\n=A1;"b; c"\n',
        "ID\tEnglish (US)\tde-DE\n1\tpipe 5\"\tRohr, rund\n2\tb; c\t'=A1",
    ],
    ids=["tabs", "commas", "semicolons-with-title", "language-header"],
)
def test_delimiter_and_header_are_detected(tmp_path, text):
    (tmp_path / "glossary").write_bytes(text.encode())
    assert read_glossary_entries(tmp_path / "glossary", languages=("de", "en")) == ENTRIES


@pytest.mark.parametrize("name", ["terms.xlsx", "terms.csv", "terms.tsv"])
def test_written_rows_are_read_back_as_entries(tmp_path, name):
    rows = [(entry.source, entry.target, 3) for entry in ENTRIES]
    write_rows(tmp_path / name, [("source", "target", "count"), *rows])
    assert read_glossary_entries(tmp_path / name) == ENTRIES


def test_extra_cell_sets_use(tmp_path):
    (tmp_path / "glossary").write_text("a\tb\tnote\tSuggestion\nc\t\tdo not translate\nd\te\n")
    expected = [("a", "b", "suggest"), ("c", "c", "keep"), ("d", "e", "force")]
    assert read_glossary_entries(tmp_path / "glossary") == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a\tb\nc;d\n", "line 2: expected a term"),
        ("Title\na\tb\n", "line 1: .* title"),
        ("1,Rohr,pipe\n2,Hebel,lever\n", "column 1 seems to hold IDs"),
        ("Key,Wort,Wert\nT-1,Rohr,pipe\n", "column 1 seems to hold IDs"),
        ("Rohr,noun,pipe\nHebel,noun,lever\n", "column 2 seems to hold IDs or notes"),
        ("Rohr,tuyau,pipe\nHebel,levier,lever\n", "more than two columns could hold terms"),
        ("de,en-US,en-GB\nFarbe,color,colour\n", "any of the columns 'en-US', 'en-GB'"),
        ("Source (fr),Target (en)\ntuyau,pipe\n", "has columns for Source"),
        ("de,en,status\nRohr,pipe,forbiden\n", "line 2: the status 'forbiden' is unknown"),
        ("ID|Language|Term\n1|fr|tuyau\n1|en|pipe\n", "no concept with a term in both"),
        ('a,"b\nc,d\ne,f\n', "never closed"),
        ("a,b;c\n", "commas or semicolons"),
        ("fr\ten\na\tb\n", "columns for fr and en"),
    ],
)
def test_ambiguous_glossary_is_rejected(tmp_path, text, message):
    (tmp_path / "glossary").write_text(text)
    with pytest.raises(InputError, match=message):
        read_glossary_entries(tmp_path / "glossary", languages=("de", "en"))


def test_decoding_error_names_option_for_kind_of_table(tmp_path):
    (tmp_path / "table").write_text("Tür\tdoor\n", "latin-1")
    with pytest.raises(InputError, match=r"with --glossary-encoding$"):
        read_glossary_entries(tmp_path / "table")
    with pytest.raises(InputError, match=r"with --encoding$"):
        list(read_sentence_pairs(tmp_path / "table", "utf-8", ()))


def test_corpus_table_allows_unclosed_quote_and_empty_sentence(tmp_path):
    (tmp_path / "corpus").write_text('en\tde\n"Yes\t"Ja\n\n\tNein\n')
    pairs = list(read_sentence_pairs(tmp_path / "corpus", "utf-8", ("de", "en")))
    assert pairs == [(2, ['"Ja', '"Yes']), (4, ["Nein", ""])]


@pytest.mark.parametrize(
    "text",
    [
        "ID,English term,German term\n1,folder,Mappe\n",
        "ID,Source text,Target text\n1,folder,Mappe\n",
        "Term (EN),Part of speech,Term (DE)\nfolder,noun,Mappe\n",
        "Source (en-US),Definition,Target (de-DE)\nfolder,holds files,Mappe\n",
        "Deutsch (Deutschland);Englisch (USA)\nMappe;folder\n",
        "English_Def,English_United_States,German_Def,German\nholds files,folder,,Mappe\n",
        "term_de,term_en\nMappe,folder\n",
        "sep=;\nfolder;Mappe\n",
        'en\tde\tnote\nfolder\tMappe\t"two\nlines"\n',
    ],
)
def test_header_variants_select_the_same_columns_in_glossary_and_corpus(tmp_path, text):
    path = tmp_path / "table"
    path.write_text(text)
    assert read_glossary_entries(path, languages=("en", "de")) == [("folder", "Mappe", "force")]
    pairs = [pair for _, pair in read_sentence_pairs(path, "utf-8", ("en", "de"))]
    assert pairs == [["folder", "Mappe"]]


def test_header_names_any_language_of_the_model(tmp_path):
    (tmp_path / "table").write_text("Turkish,English\nklasör,folder\n")
    entries = read_glossary_entries(tmp_path / "table", languages=("en", "tr"))
    assert entries == [("folder", "klasör", "force")]


def test_corpus_with_unnamed_id_column_is_rejected(tmp_path):
    (tmp_path / "corpus").write_text("1\tOpen it.\tÖffnen.\n2\tClose it.\tSchließen.\n")
    with pytest.raises(InputError, match="column 1 seems to hold IDs"):
        list(read_sentence_pairs(tmp_path / "corpus", "utf-8", ("en", "de")))


@pytest.mark.parametrize(
    "text",
    [
        "folder,Mappe\nfolder,Ordner,Do not use\n",
        "en,de,status\nfolder,Mappe,preferred\nfolder,Akte,admitted\nfolder,Ordner,deprecated\n",
        "en,de,Forbidden\nfolder,Mappe,no\nfolder,Ordner,yes\n",
        "en,de,Forbidden terms\nfolder,Mappe,Ordner\n",
        "en,German,German (deprecated)\nfolder,Mappe,Ordner\n",
        "en,Status (en),de,Status (de)\nfolder,deprecated,Mappe,\nfolder,,Ordner,obsolete\n",
        "English,Term_Info,German,Term_Info,German,Term_Info\n"
        "folder,NonTerm,Mappe,CasePermissive,Ordner,CasePermissive;NonTerm\n",
        'E_ID|E_DOMAINS|L_CODE|T_TERM|T_EVALUATION\n1|"a;b"|en|folder|\n1|"a;b"|de|Mappe|\n'
        '1|"a;b"|fr|dossier|\n1|"a;b"|de|Ordner|Deprecated\n',
    ],
)
def test_forbidden_translation_is_recognized_and_is_omitted_from_dictionaries(tmp_path, text):
    path = tmp_path / "table"
    path.write_text(text)
    entries = read_glossary_entries(path, languages=("en", "de"), includes_forbidden=True)
    assert entries == [("folder", "Mappe", "force"), ("folder", "Ordner", "forbid")]
    assert read_glossary_entries(path, languages=("en", "de")) == entries[:1]


def test_workbook_is_read_from_first_visible_sheet_without_escaped_controls(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["folder", "Altmappe"])
    workbook.create_sheet().append(["folder", "Mappe_x000D_\n"])
    workbook.active = 1
    workbook.worksheets[0].sheet_state = "hidden"
    workbook.save(tmp_path / "terms.xlsx")
    assert read_glossary_entries(tmp_path / "terms.xlsx") == [("folder", "Mappe", "force")]
