"""Translation of one document, with a scripted translator."""

import io
import json

from support.documents import (
    FAILING_WORD,
    XLIFF_1_TEMPLATE,
    create_scripted_translator,
    find_element_contents,
    translate_document_text,
)


def test_failed_line_is_copied_and_reported():
    translator = create_scripted_translator()
    output = io.BytesIO()
    translator.translate_document(io.BytesIO(f"Rohr\n{FAILING_WORD}\nHebel".encode()), output)
    assert output.getvalue().decode() == f"pipe\n{FAILING_WORD}\nlever\n"
    assert translator.summary.failures == ["stdin, line 2 is left untranslated: scripted failure"]
    assert translator.summary.translated_segment_count == 2


def test_jsonl_writes_object_for_each_line(tmp_path):
    output = translate_document_text(tmp_path / "a.txt", "Rohr\n", jsonl=True)
    assert json.loads(output) == {"source": "Rohr", "translation": "pipe", "terms": []}


def test_xliff_stream_is_translated_and_counted():
    text = XLIFF_1_TEMPLATE.format(
        '<trans-unit id="1"><source>Rohr</source></trans-unit>'
        '<trans-unit id="2"><source>Rohr</source><target>Edited</target></trans-unit>'
        '<trans-unit id="3"><source>Hebel</source></trans-unit>'
    )
    translator = create_scripted_translator(format="xliff")
    output = io.BytesIO()
    translator.translate_document(io.BytesIO(text.encode()), output)
    targets = find_element_contents("target", output.getvalue().decode())
    assert targets == ["pipe", "Edited", "lever"]
    assert translator.summary.translated_segment_count == 2
    assert translator.summary.preserved_segment_count == 1
