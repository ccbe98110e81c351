"""Foreseal from Python. Each function runs the `foreseal` command, and returns its JSON.

Any further keyword is one of that command's flags: `policy="policy.toml"`, `online=True`, or
`where=["kind=model"]`. A command that is refused raises `Error`.
"""

from __future__ import annotations

from typing import Any, Mapping

from . import solo
from ._command import Error, Note, Object, Report, Rows, StrPath, call, table, to_json

__all__ = [
    "Error",
    "Note",
    "Report",
    "analyze",
    "board",
    "check",
    "prove",
    "questions",
    "run",
    "scores",
    "seal",
    "solo",
    "submit",
    "verify",
]

_VERDICTS = (0, 1, 3)


def questions(target: StrPath) -> Rows:
    """The questions that take forecasts now, from a ledger's folder or URL."""
    found: Rows = call("questions", [target], {})["questions"]
    return found


def seal(target: StrPath, key: StrPath, answers: Mapping[str, Any], **flags: object) -> Object:
    """Checks and seals an answer for each question id. The result's `file` is the one to submit."""
    options = {"key": key, "answers": "-", **flags}
    sealed: Object = call("seal", [target], options, stdin=to_json(answers))
    return sealed


def submit(url: str, file: StrPath, **flags: object) -> Object:
    """Hands a sealed file in, and keeps the receipts. Raises if any forecast is refused."""
    reply: Object = call("submit", [url, file], flags)
    return reply


def prove(target: StrPath, output: StrPath, **flags: object) -> Object:
    """Writes the proof of one `question`, or of all the forecasts of one `entrant`."""
    written: Object = call("prove", [target], {"output": output, **flags})
    return {**written, "check": Report(written["check"])}


def check(file: StrPath, **flags: object) -> Report:
    """Checks a proof file. Any verdict is a result, and only an unreadable file raises."""
    return Report(call("check", [file], flags, results=_VERDICTS))


def verify(target: StrPath, **flags: object) -> Report:
    """Audits a ledger or another arena. Any verdict is a result, as it is for `check`."""
    return Report(call("verify", [target], flags, results=_VERDICTS))


def scores(target: StrPath, **flags: object) -> Rows:
    """A row for each loss. It warns with a `Note` if the target does not verify."""
    return table(call("scores", [target], flags))


def board(target: StrPath, **flags: object) -> Rows:
    """A row for each entrant, in order of rank."""
    return table(call("board", [target], flags))


def analyze(analysis: str, target: StrPath, **flags: object) -> Rows:
    """The rows of one analysis, such as "calibration"."""
    return table(call("analyze", [analysis, target], flags))


def run(command: str, *arguments: StrPath | int, **flags: object) -> Any:
    """Any other command, such as `run("season ask", "ledger", "questions.toml", key="log.key")`."""
    return call(command, arguments, flags)
