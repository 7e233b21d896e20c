"""A Chromium for the tests of the page."""

import pytest

from support.web import chromium


@pytest.fixture(scope="module")  # no longer, as its event loop would be in the way of the dashboard's tests
def chromium_browser(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("browser")) as browser:
        yield browser


@pytest.fixture
def browser(chromium_browser):
    yield chromium_browser
    for context in chromium_browser.contexts:
        context.close()
