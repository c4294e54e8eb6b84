"""Finds the source tag that each tag of a stored translation repeats."""

from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import replace

from hybridmt.formats.documents.protocol import InlineTag, TaggedText, iterate_tags
from hybridmt.formats.documents.units import StoredVariant


def renumber_target_tags(source: StoredVariant, target: StoredVariant) -> TaggedText:
    """Return the content of `target`, in which each tag has the ID of its tag in `source`.

    Tags are matched by each of their `tag_keys` in turn, and among equal keys in text order. A tag
    without a match gets an ID that `source` lacks.
    """
    if not target.content.tags:
        return target.content
    source_tags = list(iterate_tags(source.content.tags))
    target_tags = list(iterate_tags(target.content.tags))
    new_ids: dict[int, int] = {}
    for key_index in range(len(target.tag_keys[0])):
        used_ids = set(new_ids.values())
        ids_by_key: defaultdict[tuple[bool, str], deque[int]] = defaultdict(deque)
        for tag in source_tags:
            key = source.tag_keys[tag.tag_id][key_index]
            if key and tag.tag_id not in used_ids:
                ids_by_key[tag.is_paired, key].append(tag.tag_id)
        for tag in target_tags:
            source_ids = ids_by_key[tag.is_paired, target.tag_keys[tag.tag_id][key_index]]
            if source_ids and tag.tag_id not in new_ids:
                new_ids[tag.tag_id] = source_ids.popleft()

    def renumber_tags(tags: Sequence[InlineTag]) -> list[InlineTag]:
        return [
            replace(
                tag,
                tag_id=new_ids.get(tag.tag_id, len(source.tag_keys) + tag.tag_id),
                children=renumber_tags(tag.children),
            )
            for tag in tags
        ]

    return replace(target.content, tags=renumber_tags(target.content.tags))
