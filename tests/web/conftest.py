import pytest
from playwright.sync_api import expect

from tests.support.browser import chromium

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        yield context.new_page()


@pytest.fixture
def other_page(browser):
    """A second person's, with cookies of its own."""
    with browser.new_context() as context:
        yield context.new_page()
