"""A real PostgreSQL server on loopback, from the binaries that Debian's package installs."""

import glob
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

import psycopg
import pytest

USER = "analyst"
PASSWORD = "s3cret/P@ss w0rd"


def _binaries():
    installed = sorted(glob.glob("/usr/lib/postgresql/*/bin/initdb"))
    initdb = installed[-1] if installed else shutil.which("initdb")
    if initdb is None:
        raise RuntimeError("These tests need PostgreSQL: apt-get install postgresql")
    return Path(initdb).parent


class Postgres:
    def __init__(self, folder):
        self.folder = folder
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        self.url = f"postgresql://{USER}:{quote(PASSWORD, safe='')}@127.0.0.1:{self.port}/postgres"
        # The server refuses to run as root.
        self._owner = "postgres" if os.geteuid() == 0 else None
        (folder / "password").write_text(PASSWORD)
        if self._owner:
            shutil.chown(folder, self._owner)
            shutil.chown(folder / "password", self._owner)
        self._run(
            *("initdb", "-D", "data", "-U", USER, "--pwfile=password", "--auth=scram-sha-256"),
            *("--encoding=UTF8", "--locale=C", "--no-sync"),
        )

    def _run(self, program, *arguments):
        done = subprocess.run(
            [_binaries() / program, *arguments],
            cwd=self.folder,
            user=self._owner,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k '' -c fsync=off -c timezone=UTC"
        self._run("pg_ctl", "start", "-D", "data", "-l", "log", "-w", "-o", options)

    def stop(self):
        self._run("pg_ctl", "stop", "-D", "data", "-m", "fast", "-w")

    def execute(self, statements):
        """Run and commit statements, and return the last one's rows, if it has any."""
        with psycopg.connect(self.url, autocommit=True) as connection:
            cursor = connection.execute(statements)
            return cursor.fetchall() if cursor.description else None


@contextmanager
def running_postgres():
    # pytest's own folders are closed to other users, and the server may run as one.
    with tempfile.TemporaryDirectory(prefix="canvasdag-postgres-") as folder:
        server = Postgres(Path(folder))
        server.start()
        try:
            yield server
        finally:
            server.stop()


@pytest.fixture(scope="session")
def postgres_server():
    with running_postgres() as server:
        yield server


@pytest.fixture
def postgres(postgres_server):
    """The server, with an empty `public` schema."""
    postgres_server.execute("drop schema public cascade; create schema public")
    return postgres_server
