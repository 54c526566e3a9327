import glob
import os
from pathlib import Path

import pytest

from canvasdag.inputs.globs import could_match, search

FILES = ["a.csv", "b.txt", ".c.csv", "d/e.csv", "d/f/g.csv", "d/.h/i.csv", "j [1]/k.csv"]
PATTERNS = ["*.csv", "**/*.csv", "d/*/*.csv", "*/e.csv", "[ab].*", ".*", "j [[]1]/*", "none/*"]


@pytest.fixture(autouse=True)
def tree(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in FILES:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).touch()


@pytest.mark.parametrize("hidden", [False, True])
@pytest.mark.parametrize("pattern", PATTERNS)
def test_a_search_finds_what_glob_finds(pattern, hidden):
    expected = glob.glob(pattern, recursive=True, include_hidden=hidden)
    assert search(pattern, hidden=hidden).paths == sorted(expected)


@pytest.mark.parametrize("pattern", PATTERNS)
def test_a_pattern_covers_exactly_the_files_that_it_finds(pattern):
    covered = [name for name in FILES if could_match(pattern, os.path.realpath(name))]
    assert sorted(covered) == search(pattern).paths


def test_a_loop_of_links_ends():
    os.symlink("..", "d/up")
    assert "d/f/g.csv" in search("**/g.csv").paths
