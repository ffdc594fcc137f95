"""Items as a Parquet file. pyarrow is an extra: import this module only when it is needed."""

from collections.abc import Iterator
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from toecrawl.jobs.file_io import by_size
from toecrawl.jobs.output.items.columns import Column, Table, as_text, distinct_names
from toecrawl.jobs.output.items.files import Items

MAX_COLUMNS = 2000
_BATCH_BYTES, _GROUP_BYTES = 2 << 20, 32 << 20
_TYPES = {bool: pa.bool_(), int: pa.int64(), float: pa.float64(), str: pa.string()}


def _arrow_type(column: Column) -> Any:
    if column.cell_type is list and column.element_type:
        return pa.list_(_TYPES[column.element_type])
    return _TYPES.get(column.cell_type, pa.string())


def _texts(values: Any) -> list[str | None]:
    return [None if value is None else as_text(value) for value in values]


def _array(column: Column, kind: Any, values: Any) -> Any:
    if kind == pa.string() and column.kinds - {str}:
        values = _texts(values)
    elif kind == pa.list_(pa.string()) and column.element_kinds - {str}:
        values = [value and _texts(value) for value in values]
    return pa.array(values, kind)


def write_parquet(items: Items, pass_number: int | None, out: BinaryIO) -> None:
    """Write the items as Parquet. A list of plain values stays a list, and one of lists or mappings becomes JSON."""
    table = Table(items.read(pass_number), MAX_COLUMNS, "parquet")
    names = distinct_names([column.name for column in table.columns], str.lower)  # most readers ignore letter case
    types = [_arrow_type(column) for column in table.columns]
    schema = pa.schema(zip(names, types, strict=True))

    def batches() -> Iterator[Any]:
        rows = ((len(line), table.row(item)) for line, item in items.read(pass_number))
        for some in by_size(rows, lambda each: each[0] + 2 * len(table.columns), _BATCH_BYTES):
            columns = zip(*(row for _, row in some), strict=True)
            yield pa.record_batch(list(map(_array, table.columns, types, columns)), schema=schema)

    with pq.ParquetWriter(out, schema, compression="zstd") as writer:
        for group in by_size(batches(), lambda batch: batch.nbytes, _GROUP_BYTES):
            writer.write_table(pa.Table.from_batches(group))
