"""A stand-in for a model. It reads one question as JSON, and prints an answer with its notes.

Usage: python3 stand_in_model.py DEPTH

It forecasts the mean of the last DEPTH values. It knows nothing of markets, so there it guesses.
"""

import json
import sys
import zlib
from typing import Any


def number(values: list[float], depth: int) -> dict[str, float]:
    recent = values[-depth:]
    spread = max(values[-8:]) - min(values[-8:])
    return {"mean": sum(recent) / len(recent), "sd": spread / 2 or 1.0}


def answer(question: dict[str, Any], depth: int) -> Any:
    if question["kind"] == "binary":
        return 0.2 + zlib.crc32(f"{depth} {question['text']}".encode()) % 61 / 100
    values = [point["value"] for point in question["history"]]
    if not values:
        sys.exit("the question has no history yet")
    if question["kind"] == "profile":
        return {cell: number([each[cell] for each in values], depth) for cell in question["cells"]}
    if question["kind"] == "ranking":
        return values[-1][: question["length"]]
    return number(values, depth)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    depth = int(sys.argv[1])
    given = answer(json.load(sys.stdin), depth)
    print(json.dumps({"answer": given, "notes": f"A stand-in, which looks back {depth}."}))
