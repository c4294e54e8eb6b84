"""Progress reporting on stderr."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from hybridmt.progress import Progress, ProgressCallback

_LOG_INTERVAL_SECONDS = 30
_BAR_FORMAT = "{desc} {percentage:3.0f}% {bar:20} {elapsed}, {remaining} left{postfix}"


class TerminalProgress(Progress):
    """Shows progress bars if stderr is a terminal, and otherwise logs a line every 30 seconds."""

    def note(self, message: str) -> None:
        """Print `message` on a line of its own."""
        print(message, file=sys.stderr, flush=True)

    @contextmanager
    def task(self, name: str) -> Iterator[ProgressCallback]:
        """Yield the callback that updates the progress of the task `name`, then log its time."""
        from tqdm import tqdm

        tqdm.monitor_interval = 0  # its thread would keep a job from forking
        start_time = time.monotonic()
        last_log_time = start_time
        initial_fraction: float | None = None  # A resumed task does not start at 0.
        with tqdm(
            total=1, desc=name, bar_format=_BAR_FORMAT, disable=None, leave=False, smoothing=0
        ) as bar:

            def report_progress(fraction: float, status: str) -> None:
                nonlocal last_log_time, initial_fraction
                if initial_fraction is None:
                    initial_fraction = fraction
                bar.set_postfix_str(status, refresh=False)
                bar.update(fraction - bar.n)
                now = time.monotonic()
                is_log_due = bar.disable and now - last_log_time > _LOG_INTERVAL_SECONDS
                if is_log_due and fraction > initial_fraction:
                    last_log_time = now
                    estimated_total_seconds = (now - start_time) / (fraction - initial_fraction)
                    remaining_time = tqdm.format_interval(estimated_total_seconds * (1 - fraction))
                    message = f"{name}: {fraction:.0%}, {remaining_time} left"
                    self.note(f"{message}, {status}" if status else message)

            yield report_progress
        self.note(f"{name}: done in {tqdm.format_interval(time.monotonic() - start_time)}")
