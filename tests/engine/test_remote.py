"""--remote nodes on a real scheduler and two workers, each in a folder of its own."""

import os
import threading

import numpy as np
import pandas as pd
import psutil
import pytest

from canvasdag import Canvas
from canvasdag.engine.events import OutputChanged
from tests.dask_cluster import dask_cluster, until

BIG = "pd.DataFrame({'x': np.arange(500_000) + n, 'y': 1.5})"


@pytest.fixture
def remote(canvas, cluster):
    canvas.namespace.update(np=np, pd=pd, n=0)
    canvas.use(cluster.client)
    return canvas


def test_helpers_classes_and_parameters_travel_and_are_tracked(remote, cluster):
    remote.add("base", "10")
    exec(
        "class Box:\n    def total(self):\n        return base + n\ndef make():\n    return Box()",
        remote.namespace,
    )
    remote.add("box total", "box = make()\ntotal = box.total()", remote=True)
    remote.add("pid", "import os\nos.getpid()", remote=True)
    assert remote["pid"] in cluster.client.run(os.getpid).values()
    assert (remote["total"], type(remote["box"])) == (10, remote.namespace["Box"])
    remote.namespace["n"] = 5
    assert remote.refresh("box").executed == ["box"]
    assert remote["total"] == 15


def test_a_name_that_only_the_run_reveals_is_fetched(remote):
    remote.add("a", "41")
    remote.add("b", "eval(chr(97)) + 1", remote=True)
    assert (remote["b"], remote.view("b").parents) == (42, ("a",))


def test_a_value_between_remote_nodes_stays_on_the_cluster(remote, cluster, monkeypatch):
    sent = []
    scatter = cluster.client.scatter
    monkeypatch.setattr(
        cluster.client, "scatter", lambda *a, **k: sent.append(a) or scatter(*a, **k)
    )
    remote.add("big", BIG, remote=True)
    remote.add("spoiler", "big.x.array[0] = 99\n1", remote=True)
    remote.add("first", "spoiler and int(big.x[0])", remote=True)
    assert (remote["first"], sent) == (0, [])
    shop = remote.engine.shop
    assert shop.memory.peek(shop.scene.product("big")) is None
    remote.add("local", BIG + " * 2")
    for row in (1, 2):
        remote.add("picked", f"int(local.x[{row}])", remote=True)
        assert (remote["picked"], len(sent)) == (2 * row, 1)
    remote.flush()
    with Canvas(namespace=remote.namespace) as restarted:
        restarted.add("big", BIG, remote=True)
        assert (restarted.refresh().executed, restarted["big"].x[7]) == ([], 7)


def test_a_file_is_checked_where_the_worker_read_it(remote, cluster, tmp_path):
    def write(text):
        for folder in cluster.folders:
            (folder / "rate.csv").write_text(f"rate\n{text}\n")

    write(2)
    remote.add("rate", "int(pd.read_csv('rate.csv').rate[0])", remote=True)
    remote.add("again", "from 'rate.csv'", kind="sql", remote=True)
    assert (remote["rate"], remote["again"].rate[0]) == (2, 2)
    (tmp_path / "rate.csv").write_text("rate\n9\n")
    assert remote.refresh().executed == []
    write(3)
    assert sorted(remote.refresh().executed) == ["again", "rate"]
    assert remote.view("rate").reason.startswith("`rate.csv` on ")
    assert remote["rate"] == 3


def test_effects_and_volatility_are_seen(remote):
    remote.add("saved", "open('out.txt', 'w').write(str(n))", remote=True)
    remote.add("drawn", "np.random.default_rng().random() + n", remote=True)
    remote.refresh()
    assert remote.view("drawn").volatile
    remote.namespace["n"] = 1
    assert remote["drawn"] >= 1
    assert (remote.status("saved"), remote.engine.board["saved"].is_manual) == ("pending", True)


def test_partitions_run_on_the_workers(remote):
    remote.add("rows", "pd.DataFrame({'day': range(4 + n), 'x': 2})")
    remote.add("out", "import os\nrows.assign(pid=os.getpid())", partition_by="day", remote=True)
    assert os.getpid() not in set(remote["out"].pid)
    remote.namespace["n"] = 1
    assert (len(remote["out"]), remote.view("out").progress) == (5, "1 of 5 partitions")


def test_prints_stream_and_a_cancel_frees_the_worker(remote, cluster):
    printed = threading.Event()
    remote.subscribe(lambda event: isinstance(event, OutputChanged) and printed.set())
    remote.add("spin", "print('spinning')\nwhile True:\n    pass", remote=True)
    refresh = remote.start()
    assert printed.wait(60)
    assert remote.board["spin"].log.outputs()[0]["data"] == {"text/plain": "spinning"}
    refresh.cancel()
    until(
        lambda: (
            not any(
                cluster.client.run(lambda dask_worker: dask_worker.state.executing_count).values()
            )
        )
    )
    assert remote.status("spin") == "pending"


def test_errors_name_their_cause_and_local_nodes_go_on(remote, cluster, tmp_path, monkeypatch):
    (tmp_path / "only_here.py").write_text("RATE = 2")
    monkeypatch.syspath_prepend(tmp_path)
    remote.namespace.update(lock=threading.Lock(), seen=[])
    causes = {
        "n = 0\n1 / n": "ZeroDivisionError",
        "lock.locked()": "`lock` cannot be sent",
        "import threading\nthreading.Lock()": "cannot be sent",
        "import only_here\nonly_here.RATE": "another version of module `only_here`",
        "seen.append(1)": "cannot change `seen`",
    }
    for number, body in enumerate(causes):
        remote.add(f"bad{number}", body, remote=True)
    remote.add("local", "1")
    assert remote.refresh().executed == ["local"]
    for number, cause in enumerate(causes.values()):
        assert cause in remote.view(f"bad{number}").reason
    assert "1 / n" in remote.view("bad0").traceback
    assert "distributed" not in remote.view("bad0").traceback


def test_a_killed_worker_is_retried_and_a_lost_scheduler_is_an_error(canvas, tmp_path):
    with dask_cluster(tmp_path) as doomed:
        canvas.namespace.update(np=np, pd=pd, n=0, mark=str(tmp_path / "died"))
        canvas.use(doomed.client)
        canvas.add("big", BIG)
        die_once = (
            "import os\nif not os.path.exists(mark):\n"
            "    os.mkdir(mark)\n    os.kill(os.getpid(), 9)\n"
        )
        canvas.add("survivor", die_once + "len(big)", remote=True)
        assert canvas["survivor"] == 500_000
        assert [worker.poll() for worker in doomed.workers].count(-9) == 1
        canvas.add("slow", "print(1)\nimport time\ntime.sleep(60)", remote=True)
        canvas.add("local", "1")
        canvas.subscribe(lambda event: isinstance(event, OutputChanged) and doomed.scheduler.kill())
        report = canvas.start("slow", "local").wait()
        assert (report.executed, report.failed) == (["local"], ["slow"])
        assert "scheduler cannot be reached" in canvas.view("slow").reason


def test_local_workers_start_on_first_use_follow_the_kernel_and_stop_with_it(kernel):
    (kernel.folder / "sub").mkdir()
    (kernel.folder / "sub" / "rate.txt").write_text("3")
    kernel.node("pid --remote", "import os\nos.getpid()")
    kernel.run("import os\nos.chdir('sub')\nos.environ['UNIT'] = 'kg'")
    cell = kernel.node("rate --remote", "print(os.environ['UNIT'])\nint(open('rate.txt').read())")
    assert cell.text.startswith("kg\n3\n✓ rate ran")
    assert kernel.run("open('rate.txt', 'w').write('4')").ran == ["rate"]
    worker = psutil.Process(kernel.eval("pid"))
    assert all(c.laddr.ip == "127.0.0.1" for c in worker.net_connections() if c.status == "LISTEN")
    kernel.stop()
    until(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)
