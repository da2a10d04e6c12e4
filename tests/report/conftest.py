import os
import shutil
from dataclasses import dataclass, field
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import Page, sync_playwright

from automl import train
from tests.report.hostile import LEAK, TARGET, hostile_table

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="package")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if path is None:
        (pytest.fail if os.environ.get("AUTOML_REQUIRE_BROWSER") else pytest.skip)("no chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@dataclass
class Tab:
    page: Page
    faults: list[str] = field(default_factory=list)  # errors, dialogs and requests that leave the machine


@pytest.fixture
def tab(browser):
    with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
        tab = Tab(context.new_page())
        tab.page.set_default_timeout(60_000)

        def keep_local(route):
            address = urlsplit(route.request.url)
            if address.scheme == "file" or address.hostname == "127.0.0.1":
                route.continue_()
            else:
                tab.faults.append(f"request for {route.request.url}")
                route.abort()

        context.route("**/*", keep_local)
        tab.page.on("console", lambda message: message.type == "error" and tab.faults.append(message.text))
        tab.page.on("pageerror", lambda error: tab.faults.append(str(error)))
        tab.page.on("dialog", lambda dialog: (tab.faults.append("a dialog"), dialog.dismiss()))
        yield tab


@pytest.fixture(scope="package")
def hostile_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hostile")
    hostile_table().drop(columns=LEAK).to_csv(folder / "it's.csv", index=False)
    settings = {"models": "lightgbm", "trials": 1, "folds": 3, "seeds": 3, "features": "none", "workers": 1}
    train(folder / "it's.csv", target=TARGET, out=folder / "run", **settings)
    return folder / "run"
