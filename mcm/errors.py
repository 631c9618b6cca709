"""The error that users are shown without a traceback."""

import difflib
from collections.abc import Iterable


class UserError(Exception):
    """A fault in what the user gave us. The message names the file or key, and the fix."""


def nearest(word: str, known: Iterable[str]) -> str:
    """A sentence that proposes the known name closest to `word`."""
    names = sorted(known)
    if not names:
        return "There are none yet."
    closest = difflib.get_close_matches(word.lower(), names, n=1, cutoff=0)[0]
    return f"Did you mean '{closest}'? Known: {', '.join(names)}."
