"""A table that is read a block of rows at a time, and those blocks joined or cut anew."""

import ctypes
import sys
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

_MOST_BLOCK_BYTES = 2**27


@dataclass(frozen=True)
class RawTable:
    frame: pd.DataFrame
    notes: list[str]


class Blocks(ABC):
    schema: pa.Schema
    notes: list[str]  # complete once `tables` has been run through

    @abstractmethod
    def tables(self) -> Iterator[pa.Table]:
        """The rows from the first on, in at least one block."""

    @abstractmethod
    def frame(self, table: pa.Table) -> pd.DataFrame: ...

    def whole(self, measures: Collection[str] = ()) -> RawTable:
        """`measures` names the columns of which only the value counts, and not how it is written."""
        columns = [GrowingColumn(kind) for kind in self.schema.types]
        for table in self.tables():
            for column, block in zip(columns, table.columns, strict=True):
                column.extend(block)
        table = pa.table([column.joined() for column in columns], schema=self.schema)
        return RawTable(self.frame(table), self.notes)


class GrowingColumn:
    """Numbers grow in one piece, which pandas takes as it is: joining their blocks would need them twice."""

    def __init__(self, kind: pa.DataType) -> None:
        self._kind, self._is_float = kind, kind in (pa.float32(), pa.float64())
        self._is_number = self._is_float or pa.types.is_integer(kind)
        self._chunks: list[pa.Array] = []  # of whole numbers: which are missing
        self._numbers = bytearray()

    def extend(self, block: pa.ChunkedArray) -> None:
        if not self._is_number:
            self._chunks += block.chunks
            return
        if not self._is_float:
            self._chunks += block.is_null().chunks
            block = block.fill_null(0)
        self._numbers += block.to_numpy().data

    def joined(self) -> pa.Array | pa.ChunkedArray:
        if not self._is_number:
            return pa.chunked_array(self._chunks, self._kind)
        gaps = None if self._is_float else pa.chunked_array(self._chunks, pa.bool_()).to_numpy()
        return pa.array(np.frombuffer(self._numbers, self._kind.to_pandas_dtype()), mask=gaps)


def release_memory() -> None:
    """Arrow's pool and malloc each keep what was freed, where a worker cannot use it."""
    pa.default_memory_pool().release_unused()
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):  # glibc's
        trim(0)


def in_blocks_of(n_rows: int, tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """The same rows, `n_rows` at a time unless they are very long. No rows make one empty block."""
    held, is_first = None, True
    for table in tables:
        held = table if held is None else pa.concat_tables([held, table])
        while len(held) >= n_rows or (len(held) and held.nbytes > _MOST_BLOCK_BYTES):
            yield held.slice(0, n_rows)
            held, is_first = held.slice(min(n_rows, len(held))), False
    if held is not None and (len(held) or is_first):
        yield held
