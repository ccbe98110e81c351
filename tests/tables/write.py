"""Writes one made-up forecast in the ways that pyarrow and Polars save a table. Run it here."""

import datetime
import decimal

import polars as pl
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet

DAY = datetime.date(2026, 1, 10)
PLAIN = pa.table(
    {
        "target": ["cases"] * 4,
        "location": ["06"] * 4,
        "target_end_date": [DAY] * 4,
        "output_type": ["quantile"] * 3 + ["mean"],
        "output_type_id": [0.25, 0.5, 0.75, None],
        "value": [8.0, 10.0, 12.0, 13.0],
        "a_remark_longer_than_twelve_bytes": ["a text longer than twelve bytes", None, "", "é"],
    }
)
OTHER_TYPES = pa.table(
    {
        "target": PLAIN["target"].dictionary_encode(),
        "location": pa.array([6] * 4, pa.uint8()),
        "target_end_date": PLAIN["target_end_date"].cast(pa.timestamp("ns")),
        "output_type": PLAIN["output_type"].cast(pa.large_string()),
        "output_type_id": PLAIN["output_type_id"].cast(pa.float32()),
        "value": pa.array(map(decimal.Decimal, [8, 10, 12, 13]), pa.decimal128(9, 2)),
        "flag": [True, False, None, True],
        "nothing": pa.nulls(4),
    }
)

for codec in ["lz4", "brotli"]:
    pyarrow.parquet.write_table(PLAIN, f"{codec}.parquet", compression=codec)
pyarrow.parquet.write_table(OTHER_TYPES, "other-types.parquet", row_group_size=3)
for codec in ["uncompressed", "lz4", "zstd"]:
    pyarrow.feather.write_feather(PLAIN, f"{codec}.arrow", compression=codec)
pyarrow.feather.write_feather(OTHER_TYPES, "other-types.arrow", chunksize=3)
with pa.ipc.new_stream("stream.arrow", OTHER_TYPES.schema) as stream:
    stream.write_table(OTHER_TYPES)
pl.DataFrame(PLAIN).write_ipc("polars.arrow")
pl.DataFrame(PLAIN).write_parquet("polars.parquet")
