"""The one exception for a user's mistake."""

from collections.abc import Iterable
from difflib import get_close_matches

_ALIKE = 0.5  # difflib's ratio, low enough for a slip in a name of two letters
_LISTED = 30  # choices; a longer list would bury the message


class LawsmithError(ValueError):
    """Bad input. The message names the cause and is shown to the user as it stands."""


def unknown(kind: str, name: str, choices: Iterable[str]) -> LawsmithError:
    """The error for a name that is not among `choices`, with the nearest of them offered."""
    folded = {choice.casefold(): choice for choice in choices}
    nearest = get_close_matches(name.casefold(), folded, n=1, cutoff=_ALIKE)
    if nearest:
        return LawsmithError(f"unknown {kind} {name!r}; did you mean {folded[nearest[0]]!r}?")
    listed = f"; choose from {', '.join(folded.values())}" if 0 < len(folded) <= _LISTED else ""
    return LawsmithError(f"unknown {kind} {name!r}{listed}")
