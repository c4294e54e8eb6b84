"""The HTML review report in a browser."""

import pytest

from hybridmt import TermReport, Translation
from hybridmt.documents.review_report import create_review_entry, open_review_report
from hybridmt.text.spans import Span
from hybridmt.translation.results import Check, CheckFailure

MARKUP = '</script><!--<img src=x onerror="document.title=1"> {data}'
NEGATION_FAILURE = CheckFailure(Check.NEGATION, "The negation is missing.", Span(7, 12))
TERM = TermReport("Rohr", "pipe", "composed", [], Span(2, 6), Span(0, 4), 0.5, ["composed"])
TRANSLATIONS = [
    Translation("𠮷 Rohr nicht", "pipe", [TERM], failed_checks=[NEGATION_FAILURE]),
    Translation(MARKUP, MARKUP, [], failed_checks=[CheckFailure(Check.OMISSION, MARKUP)]),
]


@pytest.fixture
def open_page(browser, tmp_path):
    """A function that opens a report on translations, and returns a function to select elements."""

    def open_report_page(translations):
        with open_review_report(tmp_path / "r.html", ["de", "en"], overwrite=False) as write_entry:
            for line_number, translation in enumerate(translations, 1):
                write_entry(create_review_entry(translation, f"{line_number}.txt", line_number, ""))
        browser.get((tmp_path / "r.html").as_uri())
        return lambda selector: browser.find_elements("css selector", selector)

    yield open_report_page
    assert browser.get_log("browser") == []


def get_texts(elements):
    return [element.text for element in elements]


def test_failures_and_terms_are_counted_and_highlighted(open_page):
    find_elements = open_page(TRANSLATIONS)
    assert get_texts(find_elements("#counts td")) == ["0", "1", "0", "1", "0", "0", "1"]
    assert get_texts(find_elements("article mark.failure")) == ["nicht"]
    assert get_texts(find_elements("article mark.check")) == ["Rohr", "pipe"]


@pytest.mark.parametrize("option", ["omission", "2.txt"])
def test_filters_select_entries(open_page, option):
    find_elements = open_page(TRANSLATIONS)
    find_elements(f"option[value='{option}']")[0].click()
    assert get_texts(find_elements("article small")) == ["2.txt, line 2", "translation"]


def test_search_finds_markup_that_stays_text(browser, open_page):
    find_elements = open_page(TRANSLATIONS)
    find_elements("#search")[0].send_keys("</SCRIPT>")
    assert get_texts(find_elements("article p, article li")) == [
        MARKUP,
        MARKUP,
        f"omission: {MARKUP}",
    ]
    assert not find_elements("img")
    assert browser.title == "hybridmt review report"


def test_empty_report_says_so(open_page):
    assert get_texts(open_page([])("#about")) == ["de → en, nothing to review"]
