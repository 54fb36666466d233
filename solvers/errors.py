"""The error that users are meant to read."""

import traceback
from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input. The message is one line that names the cause; the command line exits 2 with it."""


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a name that does not exist, with the nearest one that does."""
    names = {candidate.lower(): candidate for candidate in known}
    nearest = get_close_matches(name.lower(), names, n=1, cutoff=0)
    hint = f"did you mean {names[nearest[0]]!r}?" if nearest else "there are none"
    return InputError(f"unknown {kind} {name!r}: {hint}")


def explain(error: Exception, file: str) -> str:
    """The error as one line. Unless it is an `InputError`, this says where in a user's `file` it arose."""
    if isinstance(error, InputError):
        return str(error)
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file]
    return "".join(f"line {line}: " for line in lines[-1:]) + f"{type(error).__name__}: {error}"
