"""Fills fuzz/corpus with seeds from small rehearsals and from the examples and vectors.

Usage: python3 fuzz/seeds.py PATH-OF-FORESEAL
"""

import base64
import hashlib
import json
import subprocess
import sys
import tempfile
import tomllib
import zipfile
from collections.abc import Iterator
from pathlib import Path

FUZZ = Path(__file__).resolve().parent
SEPARATOR = b"\x1e"
SEASONS = [
    "--questions 1 --open",
    "--questions 3",
    "--questions 1 --preset market --open",
    "--questions 2 --preset judged --open",
    "--questions 3 --preset retrospective --open",
]
# Conformance vectors with records that no rehearsal makes.
LEDGERS = ["pick-honest", "hand-answer", "history-renewed", "next-release-first-of-two"]


def keep(target: str, seed: bytes) -> None:
    """Names a seed as libFuzzer would."""
    folder = FUZZ / "corpus" / target
    folder.mkdir(parents=True, exist_ok=True)
    (folder / hashlib.sha1(seed).hexdigest()).write_bytes(seed)


def entries(bundle: bytes) -> Iterator[bytes]:
    """Each entry follows its length in two bytes."""
    while bundle:
        end = 2 + int.from_bytes(bundle[:2])
        yield bundle[2:end]
        bundle = bundle[end:]


def rehearsal(folder: Path, flags: str) -> None:
    """Seeds from one season, which is small enough for one bundle."""

    def foreseal(line: str) -> bytes:
        command = [str(Path(sys.argv[1]).resolve()), *line.split()]
        return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE).stdout

    foreseal(f"rehearse . --entrants 2 {flags}")
    keep("note", (folder / "ledger/checkpoint").read_bytes())
    keep("note", tomllib.loads((folder / "policy.toml").read_text())["log_key"].encode())
    (bundle,) = (path.read_bytes() for path in folder.glob("ledger/tile/entries/*/*"))
    keep("bundle", bundle)
    bodies: dict[str, bytes] = {}
    for entry in entries(bundle):
        keep("python_json", entry)
        keep("record", entry)
        record = json.loads(entry)
        body = record["body"]
        match record["type"]:
            case "cosigned":
                keep("note", body["checkpoint"].encode())
            case "stamp":
                keep("ots", foreseal(f"show ledger {body['proof']['sha256']}"))
            case "snapshot" if "body" in body["poll"]:
                name = body["poll"]["body"]["sha256"]
                bodies[name] = foreseal(f"show ledger {name}")
            case "submission" if body["entrant"] == "bot-1":
                forecast = f"--question {body['question']} --entrant bot-1"
                foreseal(f"prove ledger {forecast} --policy policy.toml -o proof.json")
                proof = json.loads((folder / "proof.json").read_bytes())
                keep("proof", json.dumps(proof, separators=(",", ":")).encode())
    # Profiles are slow to score, and a drand key is slow to read.
    if "--open" in flags:
        keep("season", SEPARATOR.join([*entries(bundle), *bodies.values()]))


def ledger(name: str) -> None:
    """The records of a conformance vector, with the bodies of its snapshots."""
    folder = FUZZ.parent / "tests/vectors" / name / "ledger"
    (bundle,) = (path.read_bytes() for path in folder.glob("tile/entries/*/*"))
    parts = list(entries(bundle))
    for entry in entries(bundle):
        keep("record", entry)
        if body := json.loads(entry)["body"].get("poll", {}).get("body"):
            command = [sys.argv[1], "show", str(folder), body["sha256"]]
            parts.append(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    keep("season", SEPARATOR.join(parts))


def examples() -> None:
    """Each example extractor with its bodies."""
    folder = FUZZ.parent / "examples/sources"
    for source in tomllib.loads((folder / "sources.toml").read_text())["source"]:
        for path in folder.glob(f"made-up/{source['id']}*"):
            body = path.read_bytes()
            keep("extract", json.dumps(source["extract"]).encode() + SEPARATOR + body)
            if "pages" in source or "follow" in source:
                heading = {"url": source["url"], "length": len(body)}
                line = json.dumps(heading, separators=(",", ":")).encode()
                fetches = b"foreseal fetches 1\n" + line + b"\n" + body + b"\n"
                keep("route", json.dumps(source).encode() + SEPARATOR + fetches)


def vectors() -> None:
    """Each extraction vector, and the sheets inside its workbooks."""
    folder = FUZZ.parent / "tests/extraction"
    for vector in tomllib.loads((folder / "vectors.toml").read_text())["vector"]:
        file = vector.get("file")
        body = (folder / file).read_bytes() if file else vector["body"].encode()
        keep("extract", json.dumps({**vector["extract"], "version": 2}).encode() + SEPARATOR + body)
        keep("body", body)
        if "query" in vector["extract"]:
            keep("query", vector["extract"]["query"].encode())
    for path in [*folder.glob("bodies/*.xlsx"), *folder.glob("bodies/*.ods")]:
        with zipfile.ZipFile(path) as parts:
            sheet = "content.xml" if path.suffix == ".ods" else "xl/worksheets/sheet1.xml"
            keep("body", parts.read(sheet))


def tokens() -> None:
    """The tokens in the vectors' proof files."""
    for path in sorted((FUZZ.parent / "tests/vectors").glob("proof-token*/proof.json")):
        for evidence in json.loads(path.read_bytes())["proof"].values():
            for token in (evidence.get("attested") or evidence["batch"])["tokens"]:
                keep("token", base64.b64decode(token))


def main() -> None:
    """Adds to the corpus, and removes nothing from it."""
    examples()
    vectors()
    tokens()
    odd = [40.0, -0.0, 1e16, 1.5e-7, 10**25, None, {"\u00e9": "\x7f\n\U0001f600"}]
    keep("python_json", json.dumps(odd).encode())
    for name in LEDGERS:
        ledger(name)
    for flags in SEASONS:
        with tempfile.TemporaryDirectory() as folder:
            rehearsal(Path(folder), flags)


if __name__ == "__main__":
    main()
