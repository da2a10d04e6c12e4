"""Storage URLs, and connections that keep their password to themselves."""

from pathlib import Path
from typing import Any

import sqlalchemy
from optuna.storages import RDBStorage
from sqlalchemy.engine import URL, make_url

from automl.errors import UserError

_URL_FORMS = "Write sqlite:///PATH or postgresql://USER@HOST:5432/DATABASE."
_SECRET_OPTIONS = ("password", "sslpassword")


def sqlite_url(path: Path) -> URL:
    return URL.create("sqlite", database=str(path.resolve()))


def parse_url(text: str) -> URL:
    try:
        url = make_url(text)
    except (ValueError, sqlalchemy.exc.ArgumentError):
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


def connect(url: URL) -> RDBStorage:
    """Open the database, and create Optuna's tables if it is new."""
    is_sqlite = url.get_backend_name() == "sqlite"
    options = {
        "connect_args": {"timeout": 30} if is_sqlite else {"connect_timeout": 5},
        "pool_pre_ping": not is_sqlite,
    }
    try:
        storage = RDBStorage(url.render_as_string(hide_password=False), engine_kwargs=options)
    except ImportError:
        raise UserError(
            "Postgres storage needs its driver: install automl with the `postgres` extra."
        ) from None
    except sqlalchemy.exc.SQLAlchemyError as error:
        hint = "Check the path." if is_sqlite else "Check the URL; a password can be set in PGPASSWORD."
        raise UserError(
            f"Cannot open the storage {public_url(url)}: {describe(error, url)}. {hint}"
        ) from None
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


def _write_ahead(connection: Any, record: Any) -> None:
    """Lets a dashboard read during a run, and makes a commit several times cheaper."""
    connection.execute("PRAGMA journal_mode=WAL")
    connection.execute("PRAGMA synchronous=NORMAL")
