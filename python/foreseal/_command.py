"""Runs the `foreseal` command that came in the same wheel, and reads its JSON."""

from __future__ import annotations

import datetime
import functools
import importlib.metadata
import itertools
import json
import os
import subprocess
import warnings
from typing import Any, Dict, Iterator, List, Mapping, Sequence, Union

StrPath = Union[str, "os.PathLike[str]"]
Object = Dict[str, Any]
Rows = List[Object]

UNREADABLE = 2


class Error(Exception):
    """A command was refused, or could not do all of its work. `str()` gives its message."""

    def __init__(self, message: str, status: int = UNREADABLE, result: Any = None) -> None:
        super().__init__(message)
        self.status = status
        """The command's exit status."""
        self.result = result
        """The JSON of the part that was done, if there was one."""


class Note(UserWarning):
    """Something that the command said beside its result."""


class Report(Dict[str, Any]):
    """The JSON of an audit. It is true only if the verdict is `verified`.

    Verified evidence of misconduct is false too, so that `if check(file)` cannot be misled by it.
    """

    def __bool__(self) -> bool:
        return self.get("verdict") == "verified" and self.get("kind") != "conflict"


def call(
    command: str,
    arguments: Sequence[StrPath | int],
    options: Mapping[str, object],
    *,
    stdin: str = "",
    results: Sequence[int] = (0,),
) -> Any:
    """Returns a command's JSON if its exit status is among `results`, and raises otherwise."""
    # After `--`, and joined to their flags, a user's words are never taken for flags.
    given = [str(each) if isinstance(each, int) else os.fspath(each) for each in arguments]
    # The first ones may name a subcommand, and that comes before its flags.
    plain = list(itertools.takewhile(lambda word: not word.startswith("-"), given))
    words = [*command.split(), *plain, "--json", *_flags(options), "--", *given[len(plain) :]]
    try:
        done = subprocess.run(
            [_program(), *words], input=stdin, capture_output=True, encoding="utf-8", check=False
        )
    except (OSError, ValueError) as error:
        raise Error(f"foreseal cannot be run: {error}") from error
    said = done.stderr.splitlines()
    has_result = done.returncode != UNREADABLE and done.returncode >= 0 and done.stdout
    result = json.loads(done.stdout) if has_result else None
    if result is None or done.returncode not in results:
        raise Error(_message(result, said), done.returncode, result)
    for line in said:
        if line.startswith(("note: ", "warning: ")):
            warnings.warn(line.split(": ", 1)[1], Note, stacklevel=3)
    return result


def to_json(value: object) -> str:
    """Takes days, and the numbers and arrays of NumPy, pandas and Polars too."""

    def plain(other: Any) -> Any:
        if isinstance(other, datetime.date):
            return other.isoformat()
        if isinstance(other, Mapping):
            return dict(other)
        convert = getattr(other, "tolist", None) or getattr(other, "to_list", None)
        if convert is None:
            raise TypeError(f"a {type(other).__name__} is no answer")
        return convert()

    try:
        return json.dumps(value, default=plain, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise Error(f"this cannot be sent as JSON: {error}") from error


def table(rows: Rows) -> Rows:
    """Polars wants one type in a column. So one that nests, or mixes types, becomes JSON text."""
    for column in rows[0] if rows else ():
        types = {type(row[column]) for row in rows} - {type(None)}
        if not (types <= {int, float} or types in ({str}, {bool})):
            for row in rows:
                if row[column] is not None and not isinstance(row[column], str):
                    row[column] = json.dumps(row[column])
    return rows


def _flags(options: Mapping[str, object]) -> Iterator[str]:
    for name, given in options.items():
        flag = "--" + name.rstrip("_").replace("_", "-")
        for value in given if isinstance(given, (list, tuple)) else [given]:
            if value is True:
                yield flag
            elif isinstance(value, datetime.date):
                yield f"{flag}={value.isoformat()}"
            elif isinstance(value, os.PathLike):
                yield f"{flag}={os.fspath(value)}"
            elif value is not None and value is not False:
                yield f"{flag}={value}"


def _message(result: Any, said: list[str]) -> str:
    if isinstance(result, dict):
        refused = [f"{each['question']}: {each['reason']}" for each in result.get("refused", [])]
        told = [result["message"]] if result.get("message") else []
        said = refused or result.get("problems") or told or said
    # What follows an empty line is the command line's own usage.
    message = "\n".join(said).split("\n\n")[0].replace("error: ", "", 1)
    return message or "foreseal stopped without a message"


@functools.lru_cache(maxsize=None)
def _program() -> str:
    """The wheel's own, so that another version on the PATH is never run by mistake."""
    try:
        files = importlib.metadata.files("foreseal") or []
    except importlib.metadata.PackageNotFoundError:
        files = []
    for file in files:
        if file.name in ("foreseal", "foreseal.exe"):
            return os.path.normpath(str(file.locate()))
    raise Error("the foreseal command is not installed with this package; install the wheel")
