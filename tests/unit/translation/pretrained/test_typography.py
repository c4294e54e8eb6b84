import pytest

from hybridmt.translation.pretrained.typography import Typography, remove_final_ellipsis


class StaticVocabulary:
    def can_generate(self, text):
        return "Ä" not in text

    def is_lower_case_word(self, word):
        return word.lower() not in ("microsoft", "york", "programme")


def create_typography(is_adapted=False):
    return Typography(("en", "de"), StaticVocabulary(), is_adapted=is_adapted)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Creating Gradient Fills with a Mouse", "Creating gradient fills with a mouse"),
        ("Email as Microsoft Word", "Email as Microsoft Word"),
        ("Flights to New York", "Flights to new York"),
        ("Keys in LibreOffice Impress", "Keys in LibreOffice Impress"),
        ("Bill Gates", "Bill Gates"),
        ("Open the File.Save API", "Open the File.Save API"),
        ("This method exists in Basic.", "This method exists in Basic."),
        ("the file cannot be read", "The file cannot be read"),
        ("a switch which controls the load;", "a switch which controls the load;"),
    ],
)
def test_source_gets_the_case_of_a_sentence(text, expected):
    assert create_typography().normalize_case(text, is_continuation=False) == expected
    assert create_typography(is_adapted=True).normalize_case(text, is_continuation=False) == text


@pytest.mark.parametrize(
    ("source", "output", "expected"),
    [
        ("Loading…", "Laden.", "Laden…"),
        ("Loading ...", "Laden", "Laden ..."),
        ("Enter 1 … 9 here.", "Hier 1 ... 9 eingeben.", "Hier 1 … 9 eingeben."),
        ("Copied to {target}", "Nach X11 kopiert.", "Nach X11 kopiert"),
        ('He said "stop."', 'Er sagte "Halt".', 'Er sagte "Halt".'),
        ("All changes stop.", "Alle nderungen stoppen.", "Alle Änderungen stoppen."),
        ("programs in /etc;", "-Programme in /etc;", "Programme in /etc;"),
        ("the file is empty", "Die Datei ist leer.", "die Datei ist leer"),
        ("Check the oil;", "Den ölstand öfter überprüfen.", "Den Ölstand öfter überprüfen;"),
    ],
)
def test_output_gets_the_typography_of_the_source(source, output, expected):
    assert create_typography().fit_output(source, output) == expected


def test_only_a_final_ellipsis_after_a_word_is_removed():
    texts = ["Save as…", "1 … 9", "..."]
    assert list(map(remove_final_ellipsis, texts)) == ["Save as", "1 … 9", "..."]
