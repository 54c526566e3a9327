import pytest

from tests.browser.lab import Server, chromium
from tests.browser.stage import CELLS, Stage


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One server and one browser for all tests: `with server.open(cells) as notebook:`."""
    with chromium() as browser, Server(tmp_path_factory.mktemp("jupyter"), browser) as started:
        yield started


@pytest.fixture(scope="session")
def shared_stage(server):
    with server.open(CELLS, size=(1280, 1200)) as notebook:
        yield Stage(notebook)


@pytest.fixture
def stage(shared_stage):
    """An empty canvas on a page that tests share. A console error fails the test."""
    shared_stage.reset()
    yield shared_stage
    assert shared_stage.notebook.errors == []
