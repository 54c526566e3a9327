import pytest

import canvasdag
from tests.kernel_driver import Kernel


@pytest.fixture(autouse=True)
def scratch_cache(tmp_path_factory, monkeypatch):
    """No test touches the user's own cache."""
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("CANVASDAG_CACHE_DIR", str(folder))
    return folder


@pytest.fixture
def canvas(tmp_path, monkeypatch):
    """A canvas with no IPython, in an empty working folder."""
    monkeypatch.chdir(tmp_path)
    with canvasdag.Canvas(namespace={"__name__": "__main__"}) as made:
        yield made


@pytest.fixture
def kernel(tmp_path):
    """A real kernel in an empty folder, with canvasdag and pandas loaded."""
    with Kernel(tmp_path) as started:
        yield started
