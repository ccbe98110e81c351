"""A personal record. It is kept in `my-ledger`, or in the folder that `ledger=` names."""

from __future__ import annotations

import datetime
from typing import Any

from ._command import Object, Report, call, to_json

__all__ = ["record", "resolve", "seal", "upgrade"]


def seal(
    question: str, answer: Any, release: str | datetime.date | None = None, **flags: object
) -> Object:
    """Seals a probability, a distribution, a ranked list or a day. Seal again to update it.

    A `datetime` needs its time zone.
    """
    options = {"question": question, "answer": _text(answer), "release": release, **flags}
    sealed: Object = call("solo seal", [], options)
    return sealed


def resolve(question: str, answer: Any = None, **flags: object) -> Object:
    """Reveals and scores a forecast. One with a source takes no `answer`, and raises until it is out."""
    given = None if answer is None else _text(answer)
    resolved: Object = call("solo resolve", [], {"question": question, "answer": given, **flags})
    return resolved


def upgrade(**flags: object) -> Object:
    """Completes timestamps and polls sources. What is left is under `waiting` and `problems`."""
    upgraded: Object = call("solo upgrade", [], flags, results=(0, 3))
    return upgraded


def record(**flags: object) -> Report:
    """The audit of the record, with its rows under `items` and its means under `record`."""
    return Report(call("solo record", [], flags, results=(0, 1, 3)))


def _text(answer: Any) -> str:
    return answer if isinstance(answer, str) else to_json(answer)
