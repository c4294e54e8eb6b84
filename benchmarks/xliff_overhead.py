"""Measures what an XLIFF file costs beyond its plain text, in CPU time and in memory.

    python benchmarks/xliff_overhead.py MODEL SOURCE [--system smt] [--tagged 0.2] [--megabytes 100]

First, the lines of SOURCE are translated as XLIFF and as plain text, in alternating batches. The
fraction `--tagged` of the segments has a pair of tags around some of its words. Then a file of
`--megabytes` with the same segments, repeated, is translated by copying, which gives the time and
the peak memory of the format alone at that size.
"""

import argparse
import io
import os
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import cycle
from multiprocessing import get_context
from pathlib import Path

from sample_documents import create_xliff, format_xliff_contents, tag_lines

import hybridmt
from hybridmt.documents.translator import FileTranslator
from hybridmt.documents.word_alignment import WordAligner
from hybridmt.runtime.garbage_collection import enable_gc_tuning
from hybridmt.storage.files import read_lines
from hybridmt.translation.results import Translation

BATCH_LINE_COUNT = 200


def create_file_translator(model, settings):
    """Return a translator with `model` and `settings`, whose caches outlast a document."""
    options = settings.to_translation_options()
    resources = model.resources
    return FileTranslator(
        translate_lines=lambda lines: model.translate_lines(lines, options),
        align_words=WordAligner(resources.text_processor, resources.phrase_table).align_words,
        is_source_word=lambda word: resources.corpus_statistics.source.get_word_count(word.lower()),
        languages=model.languages,
        settings=settings,
    )


def measure_model_seconds(model_path, system, lines, contents):
    """Return the CPU seconds for the plain `lines`, and for their XML `contents` as XLIFF."""
    enable_gc_tuning()  # As the command line does.
    translators = []
    for name in ("text", "xliff"):
        # Each format has its own model, so that neither profits from the other's caches.
        model = hybridmt.load(model_path, hybridmt.Runtime(threads=1))
        settings = hybridmt.FileSettings(system, format=name, use_model_memory=False)
        translators.append(create_file_translator(model, settings))
    seconds = [0.0, 0.0]
    order = [0, 1]
    for start in range(0, len(lines), BATCH_LINE_COUNT):
        batch = slice(start, start + BATCH_LINE_COUNT)
        files = "\n".join(lines[batch]).encode(), create_xliff(contents[batch], model.languages)
        for index in order:
            start_time = time.process_time()
            translators[index].translate_document(io.BytesIO(files[index]), io.BytesIO())
            if start:  # The first batch imports the modules and loads the model.
                seconds[index] += time.process_time() - start_time
        order.reverse()
    return seconds


def measure_copying(contents, megabytes):
    """Return the segments, CPU seconds and peak MB of copying `megabytes` of XML `contents`."""
    enable_gc_tuning()
    translator = FileTranslator(
        translate_lines=lambda lines: [Translation(line, line, []) for line in lines],
        align_words=lambda translation: [],
        is_source_word=lambda word: False,
        languages=("en", "de"),
        settings=hybridmt.FileSettings(format="xliff"),
    )
    header, footer = create_xliff([], translator.languages).split(b"</body>")
    with tempfile.NamedTemporaryFile() as source, Path(os.devnull).open("wb") as output:
        source.write(header)
        for index, content in enumerate(cycle(contents)):
            source.write(
                f'<trans-unit id="{index}"><source>{content}</source></trans-unit>\n'.encode()
            )
            if source.tell() >= megabytes * 10**6:
                break
        source.write(b"</body>" + footer)
        source.flush()
        start_time = time.process_time()
        translator.translate_document(source.name, output)
        seconds = time.process_time() - start_time
    return index + 1, seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main():
    """Print the overhead with the model, and the cost of the format alone at two sizes."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model")
    parser.add_argument("source")
    parser.add_argument("--system")
    parser.add_argument("--lines", type=int, default=5000)
    parser.add_argument("--tagged", type=float, default=0.2)
    parser.add_argument("--megabytes", type=int, default=100, help="0 skips the large file")
    arguments = parser.parse_args()
    lines = read_lines(arguments.source)[: arguments.lines]
    contents = format_xliff_contents(tag_lines(lines, arguments.tagged))
    # These come first, since a process inherits the peak memory of its parent.
    for megabytes in (arguments.megabytes / 10, arguments.megabytes) if arguments.megabytes else ():
        with ProcessPoolExecutor(1, get_context("spawn")) as executor:
            count, seconds, peak = executor.submit(measure_copying, contents, megabytes).result()
        print(f"copying {megabytes:g} MB: {1e6 * seconds / count:.0f} µs a segment, {peak:.0f} MB")
    text_seconds, xliff_seconds = measure_model_seconds(
        arguments.model, arguments.system, lines, contents
    )
    segment_count = len(lines) - BATCH_LINE_COUNT
    print(
        f"text {1e6 * text_seconds / segment_count:.0f} µs a segment,"
        f" XLIFF {1e6 * xliff_seconds / segment_count:.0f}: {xliff_seconds / text_seconds - 1:+.1%}"
    )


if __name__ == "__main__":
    main()
