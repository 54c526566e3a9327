import pytest

from tests.kinds.sql.bench import Bench
from tests.postgres import postgres, postgres_server  # noqa: F401


@pytest.fixture
def sql(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    made = Bench()
    yield made
    made.canvas.close()
