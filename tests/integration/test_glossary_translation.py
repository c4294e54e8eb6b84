"""Translation with a glossary, consistent terms and review flags, on the trained toy model."""

import pytest
from support.paths import DATA_DIRECTORY

import hybridmt

GLOSSARY_SYSTEMS = ["smt", "smt-markup", "placeholder", "hybrid"]

GLOSSARY_TEXT = "Hebel\tiLever <T1>  foo@@\nKessel\t\tkeep\nPumpe\tpumps\nPumpe\tpump\nC++\tC&C\n"


@pytest.fixture(scope="module")
def model(model_directory):
    return hybridmt.load(model_directory)


@pytest.mark.parametrize("system", GLOSSARY_SYSTEMS)
def test_glossary_targets_appear_verbatim_in_position(run_cli, model_directory, tmp_path, system):
    (tmp_path / "glossary").write_text(GLOSSARY_TEXT)
    text = "Das hebel hier das Kessel prüft.\nDas Pumpe hier das C++ öffnet.\n"
    options = "--system", system, "--glossary", tmp_path / "glossary"
    result = run_cli("translate", "--model", model_directory, *options, stdin=text)
    first_line, second_line = result.stdout.splitlines()
    assert first_line.startswith("The iLever <T1> foo@@ here")
    assert first_line.count("Kessel") == 1
    assert second_line.startswith("The pump here")
    assert second_line.count("C&C") == 1


@pytest.mark.parametrize("system", GLOSSARY_SYSTEMS)
@pytest.mark.parametrize("occurrence_count", [12, 100])
def test_each_term_occurrence_is_translated_exactly_once(model, system, occurrence_count):
    numbers = range(9)
    glossary = hybridmt.Glossary((f"Rohr {number} Hebel", f"Part#{number}#") for number in numbers)
    sources = (f"Rohr {index % len(numbers)} Hebel" for index in range(occurrence_count))
    line = "Das " + " ".join(sources)
    (translation,) = model.translate([line], system, glossary=glossary)
    for number in numbers:
        assert str(translation).count(f"Part#{number}#") == line.count(f"Rohr {number}")
    for term in translation.terms:
        assert line[slice(*term.source_span)] == term.source
        assert str(translation)[slice(*term.target_span)] == term.target


@pytest.mark.parametrize("system", GLOSSARY_SYSTEMS)
def test_suggestion_is_taken_over_the_usual_translation(model, system):
    glossary = hybridmt.Glossary([("Neuteil", "pump", "suggest"), ("Rohr", "tube", "suggest")])
    line = "Das Neuteil hier das Rohr prüft."
    (translation,) = model.translate([line], system, glossary=glossary)
    terms = [(term.target, term.origin) for term in translation.terms]
    assert terms == [("pump", "glossary"), ("tube", "glossary")]


def test_system_without_glossary_support_is_rejected():
    model = hybridmt.load(DATA_DIRECTORY / "format1" / "model")
    with pytest.raises(hybridmt.InputError, match="'bpe' does not support --glossary"):
        model.translate(["Rohr"], "bpe", glossary=hybridmt.Glossary([("Rohr", "tube")]))


def test_reversed_glossary_is_rejected(model):
    with pytest.raises(hybridmt.InputError, match="swap its columns"):
        model.translate(["Rohr"], glossary=hybridmt.Glossary([("pipe", "Rohr"), ("new", "neu")]))


def test_oov_term_is_flagged_and_has_lowest_confidence(model):
    lines = [f"Das {word} hier das Rohr prüft." for word in ("Rohrventil", "Flansch", "Z1")]
    translations = model.translate(lines, "placeholder", use_model_memory=False)
    terms = [translation.terms[0] for translation in translations]
    assert [term.check for term in terms] == [["guessed"], [], []]
    assert terms[0].confidence < terms[1].confidence < terms[2].confidence == 1


def test_consistent_option_keeps_blank_lines(run_cli, model_directory):
    text = "Das Flansch hier das Rohr prüft.\n\nDas Rohr hier das Flansch öffnet.\n"
    options = "--system", "hybrid", "--consistent"
    result = run_cli("translate", "--model", model_directory, *options, stdin=text)
    assert [line.count("flange") for line in result.stdout.splitlines()] == [1, 0, 1]
