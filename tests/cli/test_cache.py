import canvasdag


def refresh(folder=None):
    with canvasdag.Canvas(folder) as canvas:
        canvas.add("big", "import numpy\nnumpy.random.default_rng(1).random(100_000)")
        return canvas.refresh().executed


def test_info_and_prune_within_the_limit_keep_results_and_clear_removes_them(
    project, scratch_cache
):
    refresh()
    assert str(scratch_cache) in project.command("cache", "info").stdout
    assert project.command("cache", "prune").stdout.startswith("Freed 0")
    assert refresh() == []
    assert project.command("cache", "clear").stdout.startswith("Freed 80")
    assert refresh() == ["big"]


def test_prune_takes_another_folder_and_limit(project):
    other = project.root / "other"
    refresh()
    refresh(other)
    project.command("cache", "prune", "--dir", other, "--limit", "100KB")
    assert (refresh(), refresh(other)) == ([], ["big"])


def test_a_wrong_folder_or_size_gives_2(project):
    assert "no folder absent" in project.command("cache", "--dir", "absent", status=2).stderr
    assert "lots" in project.command("cache", "prune", "--limit", "lots", status=2).stderr
