import html
import os
import re
from xml.etree import ElementTree

from tests.cli.project import node, tagged

HOSTILE = '</text><script>alert(1)</script> "]) `x` %%{init}%% #35; $$a$$ fa:fa-x __b__'
TOUCH = "open('reached', 'w').close()"


def test_it_prints_mermaid_and_executes_nothing(project, scratch_cache):
    project.write(
        TOUCH,
        node("end --kind chart", "data: by_city\nmark: bar\nx: a\ny: b"),
        node("raw 销售额", f"{TOUCH}\n%time raw = 销售额 = 1"),
        node("by_city --kind sql --desc 'Per city'", "from RAW, 'absent.csv'"),
        node("last", "%env A=1\nby_city + 销售额"),
        tagged(node("skipped", "1"), "skip-execution"),
    )
    assert project.command("graph", project.path).stdout.splitlines() == [
        "flowchart LR",
        '    n0("raw, 销售额")',
        '    n1[("by_city<br>Per city")]',
        '    n2[/"end"/]',
        '    n3("last")',
        "    n0 --> n1",
        "    n1 --> n2",
        "    n0 --> n3",
        "    n1 --> n3",
    ]
    assert not list(project.root.rglob("reached"))
    assert os.listdir(scratch_cache) == []


def test_a_description_stays_text_in_mermaid_and_in_svg(project):
    project.write(node(f"a --desc '{HOSTILE}'", "1"), node("b", "a"))
    project.command("graph", project.path, "--output", "graph.mmd")
    line = (project.root / "graph.mmd").read_text().splitlines()[1]
    label = re.fullmatch(r'    n0\("a<br>((?:[a-z\d .]|#\d+;)*)"\)', line)[1]
    assert html.unescape(re.sub(r"#(\d+);", r"&#\1;", label)) == HOSTILE
    project.command("graph", project.path, "--output", "graph.svg")
    svg = ElementTree.parse(project.root / "graph.svg")
    assert [card.get("data-node") for card in svg.iterfind(".//*[@data-node]")] == ["a", "b"]
    assert svg.findtext(".//{*}title") == f"a: {HOSTILE}"
    assert svg.find(".//{*}script") is None


def test_a_cycle_gives_1_with_its_cell_and_path(project):
    project.write(node("a", "b"), node("b", "a"))
    result = project.command("graph", project.path, status=1)
    assert "cell 3: This would make a cycle: b -> a -> b" in result.stderr
    assert result.stdout == ""


def test_it_does_not_write_over_the_notebook(project):
    project.write(node("a", "1"))
    before = project.path.read_bytes()
    project.command("graph", project.path, "--output", project.path, status=2)
    assert project.path.read_bytes() == before
