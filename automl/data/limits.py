"""The sizes past which a table is refused. All lie well above real use."""

from automl.errors import UserError

MAX_COLUMNS = 100_000
MAX_CLASSES = 2_000
MAX_CATEGORIES = 2**24  # float32 holds every code up to here
MAX_CELL_BYTES = 1_000_000
MAX_EXPANSION = 200  # unpacked bytes per packed byte
FREE_UNPACKED_BYTES = 2**29  # below this, any expansion is accepted
MAX_SPREAD = 1_000  # rows x columns per filled cell, in a format that leaves its empty cells out
FREE_SPREAD_CELLS = 5_000_000  # below this, any spread is accepted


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


def check_spread(n_rows: int, n_columns: int, n_filled: int) -> None:
    check_columns(n_columns)
    if n_rows * n_columns > max(FREE_SPREAD_CELLS, MAX_SPREAD * n_filled):
        raise UserError(
            f"It spans {n_rows:,} rows and {n_columns:,} columns but fills only {n_filled:,} cells; "
            f"the limit is one in {MAX_SPREAD:,}. Remove stray cells, or save it as CSV."
        )
