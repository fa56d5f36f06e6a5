"""A page in headless Chromium, with the network off."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")


@contextmanager
def browsing(path: Path) -> Iterator[tuple[Page, list[str]]]:
    """The loaded page, and a growing list of its errors and of its requests for anything else."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=["--enable-unsafe-swiftshader"])
        page, faults, address = browser.new_page(offline=True), [], path.resolve().as_uri()
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("request", lambda request: request.url != address and faults.append(request.url))
        page.goto(address)
        page.wait_for_function("[...document.querySelectorAll('.plot')].every((plot) => plot._fullLayout)")
        yield page, faults
