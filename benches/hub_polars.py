"""The peer of `cargo speed hub`: reads a hub's CSV files, joins the truth, and takes the mean WIS.

Prints each model's mean as JSON. The columns of real files come in any order, so each file is
scanned by itself.
"""

import json
import sys
from pathlib import Path

import polars as pl

TASK = ["reference_date", "target", "horizon", "location", "target_end_date"]
OBSERVATION = ["target", "location", "target_end_date"]


def quantiles(path: Path) -> pl.LazyFrame:
    """The quantile rows of one file of model output."""
    return (
        pl.scan_csv(path, infer_schema=False, schema_overrides={"value": pl.Float64})
        .filter(pl.col("output_type") == "quantile")
        .select(
            *TASK,
            "value",
            level=pl.col("output_type_id").cast(pl.Float64),
            model=pl.lit(path.parent.name),
        )
    )


def main() -> None:
    """Scores the hub that the first argument names, with the engine in the second."""
    hub = Path(sys.argv[1])
    truth = pl.scan_csv(hub / "target-data/oracle-output.csv", infer_schema=False).select(
        *OBSERVATION, truth=pl.col("oracle_value").cast(pl.Float64)
    )
    error = pl.col("value") - pl.col("truth")
    pinball = ((error > 0).cast(pl.Float64) - pl.col("level")) * error
    means = (
        pl.concat(map(quantiles, sorted(hub.glob("model-output/*/*.csv"))))
        .join(truth, on=OBSERVATION)
        .group_by("model", *TASK)
        .agg(wis=2 * pinball.mean())
        .group_by("model")
        .agg(pl.col("wis").mean())
        .collect(engine="streaming" if sys.argv[2] == "streaming" else "in-memory")
    )
    json.dump(dict(means.iter_rows()), sys.stdout)


if __name__ == "__main__":
    main()
