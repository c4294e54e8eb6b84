import pytest
from support.translations import assert_spans_match, build_translation

from hybridmt.translation.postediting import restore_protected_spans
from hybridmt.translation.protection.protector import SpanProtector


@pytest.mark.parametrize(
    ("languages", "source", "output", "expected"),
    [
        ("en de", "Run the VBA code", "Den vba-Code starten", "Den VBA-Code starten"),
        ("en de", "Click <b>Save</b> now", "Klick<b> Ja </b>jetzt", "Klick <b>Ja</b> jetzt"),
        ("en de", "Click <b>Save</b> now", "Klick </b> Ja <b> jetzt", "Klick <b>Ja</b> jetzt"),
        ("en de", "Copy %d files to %s", "Nach %s kopiere %d", "Nach %d kopiere %s"),
        ("en de", "Copy %1$d to %2$s", "Nach %2$s kopiere %1$d", "Nach %2$s kopiere %1$d"),
        ("en de", "Move ${a} now", "Verschiebe${a}jetzt", "Verschiebe ${a} jetzt"),
        ("zh en", "打开%1$s文件", "Open the%1$sfile", "Open the %1$s file"),
        ("zh en", "单击<b>保存</b>按钮", "Click <b> Save </b> button", "Click <b>Save</b> button"),
        ("en zh", "Open %1$s now", "打开%1$s文件", "打开%1$s文件"),
    ],
)
def test_case_order_and_spacing_follow_the_source(languages, source, output, expected):
    spans = SpanProtector(*languages.split()).find_spans(source)
    translation = build_translation(
        source, output, [span.target for span in spans if span.is_eager]
    )
    result = restore_protected_spans(translation, spans, adjusts_spaces=True)
    assert result.translation == expected
    assert_spans_match(result)
