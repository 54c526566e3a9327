import pytest

import canvasdag
from tests.kernel_driver import PRELUDE, Kernel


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


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    from tests.dask_cluster import dask_cluster

    with dask_cluster(tmp_path_factory.mktemp("dask")) as started:
        yield started


@pytest.fixture
def kernel(tmp_path, request):
    """A real kernel in an empty folder, with canvasdag and pandas loaded."""
    prelude, options = PRELUDE, ""
    if getattr(request, "param", "") == "dask":
        address = request.getfixturevalue("cluster").client.scheduler.address
        prelude += "\nimport canvasdag, distributed"
        prelude += f"\ncanvasdag.current().use(distributed.Client({address!r}))"
        options = " --remote"
    with Kernel(tmp_path, prelude, options=options) as started:
        yield started
