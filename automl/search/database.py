"""Storage URLs, and connections that keep their password to themselves."""

import time
from pathlib import Path
from typing import Any

import sqlalchemy
from optuna.exceptions import StorageInternalError
from optuna.storages import RDBStorage
from sqlalchemy.engine import URL, make_url

from automl.errors import UserError

_URL_FORMS = "Write sqlite:///PATH or postgresql://USER@HOST:5432/DATABASE."
_SECRET_OPTIONS = ("password", "sslpassword", "oauth_client_secret", "scram_client_key", "scram_server_key")
_SETUP_RETRIES, _SETUP_PAUSE_SECONDS = 8, 0.2


def sqlite_url(path: Path) -> URL:
    return URL.create("sqlite", database=str(path.resolve()))


def parse_url(text: str) -> URL:
    try:
        url = make_url(text)
    except ValueError, sqlalchemy.exc.ArgumentError:
        # The library's own message may quote the password.
        raise UserError(f"The storage URL cannot be read. {_URL_FORMS}") from None
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return sqlite_url(Path(str(url.database)))
    if url.get_backend_name() not in ("postgres", "postgresql"):
        raise UserError(f"The storage must be a SQLite file or a Postgres database. {_URL_FORMS}")
    if "@" in f"{url.host}{url.database}{url.query.keys()}":
        raise UserError(
            "The storage URL has more than one @. Write an @ in a password as %40, or set PGPASSWORD."
        )
    return url.set(drivername="postgresql+psycopg")


def public_url(url: URL) -> str:
    """The URL as it may be printed or stored.

    >>> public_url(parse_url("postgres://me:secret@db/runs?password=secret&sslmode=require"))
    'postgresql+psycopg://me@db/runs?sslmode=require'
    """
    return url._replace(password=None).difference_update_query(_SECRET_OPTIONS).render_as_string()


def without_secrets(storage: Any) -> Any:
    """A `storage` setting that nothing has checked yet, as it may be printed or stored."""
    try:
        return public_url(parse_url(storage)) if "@" in str(storage) or "?" in str(storage) else storage
    except UserError:
        return "(not a valid URL)"


def connect(url: URL) -> RDBStorage:
    """Open the database, and create Optuna's tables if it is new."""
    is_sqlite = url.get_backend_name() == "sqlite"
    options = {
        "connect_args": {"timeout": 30} if is_sqlite else {"connect_timeout": 5},
        "pool_pre_ping": not is_sqlite,
    }
    try:
        storage = _opened(url, options)
    except ImportError:
        raise UserError(
            "Postgres storage needs its driver: install automl with the `postgres` extra."
        ) from None
    # Optuna wraps a refused query in an error of its own, and refuses another release's tables.
    except (sqlalchemy.exc.SQLAlchemyError, StorageInternalError, RuntimeError) as error:
        hint = "Check the path." if is_sqlite else "Check the URL; a password can be set in PGPASSWORD."
        if not _could_not_connect(error):
            hint = "It must be empty or hold this Optuna's tables, and you need the right to write there."
        shown = public_url(url.set(query={}))  # an option with a misspelt name may be a password
        raise UserError(f"Cannot open the storage {shown}: {describe(error, url)}. {hint}") from None
    if is_sqlite:
        sqlalchemy.event.listen(storage.engine, "connect", _write_ahead)
        storage.engine.dispose()
    return storage


def disconnect(storage: RDBStorage) -> None:
    storage.remove_session()
    storage.engine.dispose()


def describe(error: BaseException, url: URL) -> str:
    """The driver's own first line about a failure."""
    while cause := getattr(error, "orig", None) or error.__cause__:
        error = cause
    line = str(error).strip().partition("\n")[0].rstrip(".")
    for secret in filter(None, (url.password, *(url.query.get(name) for name in _SECRET_OPTIONS))):
        line = line.replace(str(secret), "***")
    return line


def _opened(url: URL, options: dict[str, Any], retries: int = _SETUP_RETRIES) -> RDBStorage:
    """Optuna creates its tables without a lock, so of runs that find a new database, all but one fail."""
    try:
        return RDBStorage(url.render_as_string(hide_password=False), engine_kwargs=options)
    except (sqlalchemy.exc.DBAPIError, StorageInternalError) as error:
        if _could_not_connect(error) or not retries:
            raise
    time.sleep(_SETUP_PAUSE_SECONDS)
    return _opened(url, options, retries - 1)


def _could_not_connect(error: Exception) -> bool:
    return isinstance(error, sqlalchemy.exc.DBAPIError) and error.statement is None


def _write_ahead(connection: Any, record: Any) -> None:
    """Lets a dashboard read during a run, and makes a commit several times cheaper."""
    connection.execute("PRAGMA journal_mode=WAL")
    connection.execute("PRAGMA synchronous=NORMAL")
