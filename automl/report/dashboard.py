"""optuna-dashboard for a run, on loopback."""

from collections.abc import Callable, Iterable
from pathlib import Path
from socketserver import ThreadingMixIn
from typing import Any
from urllib.parse import urlsplit
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer, make_server

from optuna_dashboard import wsgi

from automl.errors import UserError
from automl.report.notes import Notes
from automl.results.folder import DATABASE, PREDICTOR, RunFolder
from automl.search import database

App = Callable[[dict[str, Any], Callable[..., Any]], Iterable[bytes]]
_LOOPBACK = ("127.0.0.1", "localhost", "::1")


class _Server(ThreadingMixIn, WSGIServer):
    daemon_threads = True


class _QuietHandler(WSGIRequestHandler):
    def log_message(self, *details: Any) -> None: ...


def dashboard_server(run: Path, port: int, storage: str | None) -> WSGIServer:
    manifest = RunFolder(run).read_manifest()
    if manifest is None and (run / PREDICTOR).exists():
        raise UserError(f"{run} holds a predictor without its trials. Open the run that it came from.")
    if manifest is None:
        raise UserError(f"{run} is not a run folder. Give the folder that `automl run` printed.")
    elsewhere = storage or manifest.storage
    if not elsewhere and not (run / DATABASE).exists():
        raise UserError(f"{run} has no {DATABASE}. Running its command again rebuilds it from the trials.")
    url = database.parse_url(elsewhere) if elsewhere else database.sqlite_url(run / DATABASE)
    studies = database.connect(url)
    app = _for_this_machine_only(_with_notes(wsgi(studies), Notes(run, manifest.study_prefix, studies)))
    try:
        return make_server("127.0.0.1", port, app, _Server, _QuietHandler)
    except OSError as error:
        raise UserError(f"Cannot listen on port {port}: {error.strerror}. Choose another --port.") from None


def _with_notes(app: App, notes: Notes) -> App:
    """A run may end, or be extended, while the dashboard is open."""

    def noted(environ: dict[str, Any], start_response: Callable[..., Any]) -> Iterable[bytes]:
        if environ["PATH_INFO"].startswith("/api/studies"):
            notes.refresh()
        return app(environ, start_response)

    return noted


def _for_this_machine_only(app: App) -> App:
    """The dashboard has no login and can delete studies, so other sites' pages must not reach it."""

    def guarded(environ: dict[str, Any], start_response: Callable[..., Any]) -> Iterable[bytes]:
        host = environ.get("HTTP_HOST", "")
        origin = environ.get("HTTP_ORIGIN", f"http://{host}")
        if urlsplit(f"//{host}").hostname in _LOOPBACK and urlsplit(origin).netloc == host:
            return app(environ, start_response)
        start_response("403 Forbidden", [("Content-Type", "text/plain")])
        return [b"Open the dashboard at 127.0.0.1, through a tunnel if it is remote.\n"]

    return guarded
