import pytest

from tests.browser.lab import Server, chromium


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One server and one browser for all tests: `with server.open(cells) as notebook:`."""
    with chromium() as browser, Server(tmp_path_factory.mktemp("jupyter"), browser) as started:
        yield started
