import pytest

from tests.store.support import PATIENCE, Spy, processes


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "cache"


@pytest.fixture
def open_store(folder):
    """Each call opens the same folder again, as a restarted kernel would."""
    opened = []

    def open_one(directory=folder, **options):
        opened.append(Spy(directory, **options))
        return opened[-1]

    yield open_one
    for store in opened:
        store.close()


@pytest.fixture
def store(open_store):
    return open_store()


@pytest.fixture
def start():
    """Runs a function from kernels.py in another process."""
    started = []

    def start_one(function, *arguments):
        started.append(processes.Process(target=function, args=arguments))
        started[-1].start()
        return started[-1]

    yield start_one
    for process in started:
        process.kill()
        process.join()


@pytest.fixture
def run(start):
    """Like `start`, and requires the process to end well."""

    def run_one(function, *arguments):
        process = start(function, *arguments)
        process.join(PATIENCE)
        assert process.exitcode == 0

    return run_one
