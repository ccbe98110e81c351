"""Times the Python peers for `cargo speed`.

Reads a task as JSON, and prints the wall and CPU seconds of one call, and its result.
"""

import csv
import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from bitcoin.core import CBlockHeader  # type: ignore[import-untyped]
from opentimestamps.core import notary, serialize, timestamp  # type: ignore[import-untyped]
from scipy.spatial.distance import pdist

BATCHES = 20
CALLS = 40


def energy(columns: list[list[float]], truth: list[float]) -> Callable[[], float]:
    """The energy score of equally weighted points."""
    points, answer = np.ascontiguousarray(np.array(columns).T), np.array(truth)

    def score() -> float:
        to_truth = np.linalg.norm(points - answer, axis=1).mean()
        return float(to_truth - pdist(points).sum() / len(points) ** 2)

    return score


def ots(paths: list[str], header_file: str) -> Callable[[], float]:
    """Parses each proof from memory, and counts those that lead to their block's header."""
    proofs = [Path(path).read_bytes() for path in paths]
    rows = csv.DictReader(Path(header_file).read_text().splitlines())
    headers = {
        int(row["height"]): CBlockHeader.deserialize(bytes.fromhex(row["header_hex"]))
        for row in rows
    }

    def verifies(proof: bytes) -> bool:
        source = serialize.BytesDeserializationContext(proof)
        stamp = timestamp.DetachedTimestampFile.deserialize(source).timestamp
        for message, claim in stamp.all_attestations():
            if isinstance(claim, notary.BitcoinBlockHeaderAttestation) and claim.height in headers:
                claim.verify_against_blockheader(message, headers[claim.height])
                return True
        return False

    return lambda: sum(map(verifies, proofs))


def batch(work: Callable[[], float]) -> tuple[float, float]:
    """The wall and CPU seconds of one call."""
    wall, cpu = time.perf_counter(), time.thread_time()
    for _ in range(CALLS):
        work()
    return (time.perf_counter() - wall) / CALLS, (time.thread_time() - cpu) / CALLS


def main() -> None:
    """Reports the fastest batch, as the Rust side does."""
    task = json.load(sys.stdin)
    if task["work"] == "energy":
        work = energy(task["columns"], task["truth"])
    else:
        work = ots(task["proofs"], task["headers"])
    json.dump([*min(batch(work) for _ in range(BATCHES)), work()], sys.stdout)


if __name__ == "__main__":
    main()
