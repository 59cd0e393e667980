"""What the command line says on standard error."""

import sys
import warnings
from collections.abc import Iterable, Mapping
from types import FrameType
from typing import Any


class PulsegateWarning(UserWarning):
    """A job met something that its user should know of."""


class DamageWarning(PulsegateWarning):
    """Raw data was damaged, or a row is `invalid` or `no_conditions`: exit status 3."""


def warn(messages: Iterable[str], category: type[Warning] = PulsegateWarning) -> None:
    """Blames the nearest caller outside this package."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == "pulsegate":
        frame, level = frame.f_back, level + 1
    for message in messages:
        warnings.warn(message, category, stacklevel=level)


def losses(summary: Mapping[str, Any]) -> list[str]:
    """A line for the damage and one for the rows without a result, if there are any."""
    rows = {name: summary["status"].get(name, 0) for name in ["invalid", "no_conditions"]}
    return [
        f"{title}: " + ", ".join(f"{name} {count}" for name, count in counts.items() if count)
        for title, counts in [("damaged", summary["damaged"]), ("rows without a result", rows)]
        if any(counts.values())
    ]
