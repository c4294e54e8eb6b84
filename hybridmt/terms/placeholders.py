"""The text form of the placeholders `<T1>` to `<T8>`, which replace terms in a sentence."""

_PLACEHOLDER_COUNT = 8

PLACEHOLDER_NAMES = [f"T{index + 1}" for index in range(_PLACEHOLDER_COUNT)]


def format_placeholder(term_index: int) -> str:
    """Return the placeholder for a sentence's term at `term_index`: `<T1>` for index 0.

    The placeholders are reused cyclically, so the ninth term is `<T1>` again.
    """
    return f"<{PLACEHOLDER_NAMES[term_index % _PLACEHOLDER_COUNT]}>"
