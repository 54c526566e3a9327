"""Sees a run reach beyond the process: the network, servers, subprocesses and the keyboard."""

import socket
from collections.abc import Callable
from types import ModuleType

from canvasdag.inputs.calling_thread import prefer_calling_thread
from canvasdag.inputs.hooks.callers import Call, Hook
from canvasdag.inputs.hooks.patching import spend, watch
from canvasdag.inputs.recorder import NETWORK, Recorder

_POOLS = frozenset({"multiprocessing", "joblib", "concurrent"})


def _connected(recorder: Recorder, call: Call) -> None:
    recorder.mark_outside(NETWORK)
    spend(recorder, _connected)


def _started_process(recorder: Recorder, call: Call) -> None:
    if call.consumer({"subprocess", "os"}) not in _POOLS:  # those are worker processes
        recorder.mark_outside("starts a subprocess")


def _asked_user(recorder: Recorder, call: Call) -> None:
    prefer_calling_thread(recorder)
    recorder.mark_volatile("asks for input")


def _used_server(recorder: Recorder, call: Call) -> None:
    recorder.mark_outside("uses a database server")


def _used_engine(recorder: Recorder, call: Call) -> None:
    if call.args[0].dialect.name not in ("sqlite", "duckdb"):
        _used_server(recorder, call)


def _read_clipboard(recorder: Recorder, call: Call) -> None:
    recorder.mark_volatile("reads the clipboard")


EVENTS: dict[str, Hook] = {
    **dict.fromkeys(
        ("socket.connect", "socket.getaddrinfo", "socket.sendto", "socket.sendmsg"), _connected
    ),
    **dict.fromkeys(("socket.gethostbyname", "socket.gethostbyaddr"), _connected),
    **dict.fromkeys(("subprocess.Popen", "os.system", "os.exec", "os.spawn"), _started_process),
    **dict.fromkeys(("os.posix_spawn", "os.fork", "os.forkpty", "os.startfile"), _started_process),
    "builtins.input": _asked_user,
}


def _members(hook: Hook, names: str, *classes: str) -> Callable[[ModuleType], None]:
    def install(module: ModuleType) -> None:
        for owner in [getattr(module, name, None) for name in classes] or [module]:
            if owner is not None:
                watch(owner, names, hook)

    return install


# These drivers talk to their servers in C, where no socket is seen.
_DRIVERS = ("psycopg2", "pyodbc", "MySQLdb", "oracledb", "cx_Oracle", "pymssql", "mariadb")

LIBRARIES: dict[str, Callable[[ModuleType], None]] = {
    **dict.fromkeys(_DRIVERS, _members(_used_server, "connect")),
    "psycopg": _members(_used_server, "connect cursor", "Connection", "AsyncConnection"),
    "adbc_driver_manager.dbapi": _members(_used_server, "__init__ cursor", "Connection"),
    "sqlalchemy.engine.base": _members(_used_engine, "raw_connection", "Engine"),
    "connectorx": _members(_used_server, "read_sql"),
    "grpc._channel": _members(_connected, "__init__", "Channel"),
    "ssl": _members(_connected, "send read", "SSLSocket"),
    "getpass": _members(_asked_user, "unix_getpass win_getpass fallback_getpass"),
    "ipykernel.kernelbase": _members(_asked_user, "raw_input getpass", "Kernel"),
    "pandas.io.clipboards": _members(_read_clipboard, "read_clipboard"),
}


def install() -> None:
    watch(socket.socket, "send sendall recv recv_into recvfrom", _connected)
