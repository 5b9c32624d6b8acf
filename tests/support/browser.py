"""Chromium, kept to loopback."""

import os
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

from tests.support.desk import TOKEN
from tests.support.programs import PROJECT, need

_OFFLINE = [
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.*",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-pings",
]


@contextmanager
def chromium():
    program = need("chromium", "install Chromium (Debian: chromium)")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=_OFFLINE)
        try:
            yield browser
        finally:
            browser.close()


def node_modules():
    """The folder with axe-core and oidc-provider."""
    modules = PROJECT / ".tools/desk/node_modules"
    if not (modules / "axe-core").is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs axe-core and oidc-provider: run .ci/install/desk")
    return modules


def sign_in(page, url, name="day shift"):
    page.goto(url)
    page.get_by_label("Your name").fill(name)
    page.get_by_label("Token").fill(TOKEN)
    with page.expect_navigation():
        page.keyboard.press("Enter")
