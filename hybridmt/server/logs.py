"""The server's log, which never contains a client's text or the API key."""

import logging
import traceback

LOGGER = logging.getLogger("hybridmt.server")


def log_exception(description: str, error: BaseException) -> None:
    """Log `description` with the type and the stack of `error`, whose message may quote text."""
    stack = "".join(traceback.format_tb(error.__traceback__)).rstrip()
    LOGGER.error("%s: %s\n%s", description, type(error).__name__, stack)
