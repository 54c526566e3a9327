import pytest

from canvasdag.errors import CacheError
from canvasdag.store import format_size, parse_size


@pytest.mark.parametrize(
    ("text", "size"),
    [
        ("10GB", 10**10),
        ("500 MB", 5 * 10**8),
        ("1GiB", 2**30),
        (" 1.1kb ", 1100),
        ("2T", 2 * 10**12),
        ("12 B", 12),
        ("4096", 4096),
        (0, 0),
    ],
)
def test_sizes_are_read_as_people_write_them(text, size):
    assert parse_size(text) == size


@pytest.mark.parametrize("text", ["", "GB", "ten", "10 XB", "1,5GB", "1iB", "-1GB", -1, True, None])
def test_nonsense_is_refused_with_an_example(text):
    with pytest.raises(CacheError, match=r'is not a size.*"10GB"'):
        parse_size(text)


@pytest.mark.parametrize(
    ("size", "text"),
    [(0, "0 B"), (999, "999 B"), (1250, "1.25 KB"), (999_999, "1 MB"), (10**16, "10000 TB")],
)
def test_sizes_are_shown_to_three_figures(size, text):
    assert format_size(size) == text
