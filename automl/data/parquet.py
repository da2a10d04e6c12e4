"""Parquet files."""

from collections.abc import Iterator
from functools import cached_property

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from automl.data.blocks import Blocks
from automl.data.layout import Expectation
from automl.data.limits import check_columns, check_unpacked
from automl.data.names import check_unique

_TEXT_TYPES = (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())
_BATCH_ROWS = 2**16
_BATCH_CELLS = 2**24
_BUFFER_BYTES = 2**16  # for each column; without one, a row group is read whole


class Parquet(Blocks):
    """An index that pandas saved under a name is a column; a nameless one is none."""

    def __init__(self, source: pa.NativeFile, expected: Expectation) -> None:
        from pyarrow.parquet import ParquetFile

        file = ParquetFile(source)
        self._source, self._metadata, self._is_for_training = source, file.metadata, expected.layout is None
        self._groups = [file.metadata.row_group(number) for number in range(file.metadata.num_row_groups)]
        check_columns(file.metadata.num_columns)
        check_unique(file.schema_arrow.names)
        as_csv = 2 * file.metadata.num_rows * file.metadata.num_columns  # "0,"
        check_unpacked(max(sum(group.total_byte_size for group in self._groups), as_csv), source.size())
        fields = [field for field in file.schema_arrow if not field.name.startswith("__index_level_")]
        self.schema, self.notes = pa.schema(map(_with_room_for_categories, fields)), []

    def tables(self) -> Iterator[pa.Table]:
        from pyarrow.parquet import ParquetFile

        if not self._metadata.num_rows:
            yield self.schema.empty_table()
        # A text is stored once however many rows repeat it, so measure texts before they are spelled out.
        texts = [field.name for field in self.schema if field.type in _TEXT_TYPES]
        file = ParquetFile(
            self._source,
            metadata=self._metadata,
            read_dictionary=texts,
            buffer_size=_BUFFER_BYTES,
            pre_buffer=False,
        )
        n_bytes, n_rows = 0, min(_BATCH_ROWS, _BATCH_CELLS // max(1, self._metadata.num_columns))
        for batch in file.iter_batches(n_rows):
            n_bytes += sum(map(_spelled_bytes, batch.columns))
            check_unpacked(n_bytes, self._source.size())
            table = pa.table(batch).select(self.schema.names)
            yield table if table.schema == self.schema else table.cast(self.schema)

    def frame(self, table: pa.Table) -> pd.DataFrame:
        frame = table.to_pandas(ignore_metadata=True, split_blocks=True)
        for name, kind in zip(self.schema.names, self.schema.types, strict=True):
            # Floats would round whole numbers above 2^53, and write a kept 1 as 1.0.
            if self._is_for_training:
                is_nullable = kind == pa.int64() and table[name].null_count
            else:
                is_nullable = pa.types.is_integer(kind) and (table[name].null_count or name in self._gappy)
            if is_nullable:
                dtype = pd.api.types.pandas_dtype(str(kind).capitalize().replace("Ui", "UI"))
                frame[name] = table[name].to_pandas(types_mapper={kind: dtype}.get)
        return frame

    @cached_property
    def _gappy(self) -> set[str]:
        """The columns that have a gap in some block, by the file's own count."""
        chunks = (group.column(place) for group in self._groups for place in range(group.num_columns))
        return {
            chunk.path_in_schema for chunk in chunks if chunk.is_stats_set and chunk.statistics.null_count
        }


def _with_room_for_categories(field: pa.Field) -> pa.Field:
    """Each row group may bring categories of its own."""
    if not pa.types.is_dictionary(field.type):
        return field
    return field.with_type(pa.dictionary(pa.int32(), field.type.value_type, field.type.ordered))


def _spelled_bytes(column: pa.Array) -> int:
    if not pa.types.is_dictionary(column.type) or column.dictionary.type not in _TEXT_TYPES:
        return 0
    return pc.sum(pc.binary_length(column.dictionary).take(column.indices), min_count=0).as_py()
