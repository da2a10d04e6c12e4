"""The sizes past which a table is refused. All lie well above real use."""

from automl.errors import UserError

MAX_COLUMNS = 100_000
MAX_CLASSES = 2_000
MAX_CATEGORIES = 2**24  # float32 holds every code up to here
MAX_CELL_BYTES = 1_000_000
MAX_EXPANSION = 200  # unpacked bytes per packed byte
FREE_UNPACKED_BYTES = 2**29  # below this, any expansion is accepted
MAX_SPREAD_CELLS = 500_000_000  # rows x columns of a format that leaves its empty cells out


def check_columns(n_columns: int) -> None:
    if n_columns > MAX_COLUMNS:
        raise UserError(f"The table has {n_columns:,} columns; the limit is {MAX_COLUMNS:,}.")


def check_cell(n_bytes: int, where: str) -> None:
    if n_bytes > MAX_CELL_BYTES:
        raise UserError(
            f"A cell in {where} is longer than {MAX_CELL_BYTES:,} bytes, the limit. "
            "Is a closing quote missing?"
        )


def check_unpacked(unpacked_bytes: int, packed_bytes: int) -> None:
    limit = max(FREE_UNPACKED_BYTES, MAX_EXPANSION * packed_bytes)
    if unpacked_bytes > limit:
        raise UserError(
            f"It unpacks to more than {limit:,} bytes, the limit for a file of its size. "
            "If you trust it, unpack it or save it as CSV first."
        )


def check_spread(n_rows: int, n_columns: int) -> None:
    check_columns(n_columns)
    if n_rows * n_columns > MAX_SPREAD_CELLS:
        raise UserError(
            f"It spans {n_rows:,} rows and {n_columns:,} columns; "
            f"the limit for this format is {MAX_SPREAD_CELLS:,} cells."
        )
