"""Seals a forecast for each open number question of an arena: the last value, give or take.

Usage: python seal_week.py LEDGER-FOLDER-OR-URL KEY-FILE [MORE FLAGS FOR `foreseal seal`]
"""

import json
import subprocess
import sys
from typing import Any


def foreseal(*args: str, stdin: str = "") -> Any:
    """Runs a command with --json. Its errors reach the terminal, and raise here."""
    done = subprocess.run(
        ["foreseal", *args, "--json"], input=stdin, stdout=subprocess.PIPE, text=True, check=True
    )
    return json.loads(done.stdout)


def forecast(question: dict[str, Any]) -> dict[str, float] | None:
    """Put your model here. Records carry numbers as decimal strings."""
    history = question["record"]["history"]
    if question["kind"] != "number" or not history:
        return None
    _day, last = history["points"][-1]
    return {"mean": float(last["number"]), "sd": 1.5}


def main(ledger: str, key: str, *flags: str) -> None:
    questions = foreseal("questions", ledger)["questions"]
    answers = {each["id"]: answer for each in questions if (answer := forecast(each))}
    if not answers:
        sys.exit("no open question to answer")
    result = foreseal(
        "seal", ledger, "--key", key, "--answers", "-", *flags, stdin=json.dumps(answers)
    )
    for sealed in result["sealed"]:
        print(sealed["question"], sealed["commitment"])
    print("hand in", result["file"])


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
