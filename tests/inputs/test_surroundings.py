"""What a node reads without naming it."""

import subprocess
import sys
import time

RUN = """
import sys, canvasdag
sys.path.append('site-packages')
canvas = canvasdag.Canvas()
canvas.add('a', 'import outer\\nouter.RATE')
print(canvas.refresh().executed, canvas['a'])
"""


def test_the_version_of_a_librarys_dependency_counts_but_not_of_its_extra(tmp_path):
    site = tmp_path / "site-packages"

    def install(name, version, code, requires=""):
        for old in site.glob(f"{name}-*"):
            old.rename(old.with_name(f"{name}-{version}.dist-info"))
        record = site / f"{name}-{version}.dist-info"
        record.mkdir(parents=True, exist_ok=True)
        (record / "METADATA").write_text(f"Name: {name}\n{requires}\nRequires-Dist: in the text")
        (site / f"{name}.py").write_text(code)

    def run():
        time.sleep(1.1)  # a process's start time is known only to the second
        command = [sys.executable, "-B", "-c", RUN]
        return subprocess.check_output(command, cwd=tmp_path, text=True).strip()

    requires = "Requires-Dist: Inner-Lib>=1\nRequires-Dist: spare; extra == 'all'\n"
    install("outer", "1.0", "from inner_lib import RATE", requires)
    install("inner_lib", "1.0", "RATE = 1")
    install("spare", "1.0", "")
    assert run() == "['a'] 1"
    install("spare", "2.0", "")
    assert run() == "[] 1"
    install("inner_lib", "2.0", "RATE = 2")
    assert run() == "['a'] 2"


def test_the_time_zone_counts(canvas, monkeypatch):
    canvas.add("hour", "import datetime\ndatetime.datetime.fromtimestamp(0).hour")
    hours = []
    with monkeypatch.context() as patch:
        for zone in ("UTC0", "JST-9"):
            patch.setenv("TZ", zone)
            time.tzset()
            hours.append(canvas["hour"])
    time.tzset()
    assert hours == [0, 9]


def test_a_draw_elsewhere_does_not_rerun_a_node_that_uses_the_global_generator(canvas):
    exec("from random import choice, random\nfrom numpy.random import rand", canvas.namespace)
    bodies = {"a": "choice(range(99))", "b": "random()", "c": "rand()"}
    for name, body in bodies.items():
        canvas.add(name, body)
    canvas.refresh()
    assert all("random" in canvas.view(name).volatile[0] for name in bodies)
    exec("random(), rand()", canvas.namespace)
    assert canvas.check() == []
