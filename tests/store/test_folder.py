import grp
import os
import pwd
import shutil
import stat

import pytest

from canvasdag.errors import CacheError
from canvasdag.store import folder as layout
from tests.store.support import files_in, frame, never, put, reuse


def test_everything_is_private_whatever_the_umask(open_store, folder):
    umask = os.umask(0)
    try:
        store = open_store()
        put(store, "a", frame(1), store.claim("token", never))
        put(store, "b", [1])
        store.flush()
    finally:
        os.umask(umask)
    modes = {stat.filemode(path.stat().st_mode) for path in [folder, *folder.rglob("*")]}
    assert modes == {"drwx------", "-rw-------"}


@pytest.mark.parametrize("part", ["", "canvasdag-v1", "canvasdag-v1/values"])
def test_a_folder_that_others_can_write_is_refused_with_the_fix(store, open_store, folder, part):
    (folder / part).chmod(0o707)
    with pytest.raises(CacheError, match=f"chmod go-w {folder / part}`"):
        open_store()


def test_nobody_is_told_to_close_a_shared_temporary_folder(open_store, folder):
    folder.mkdir()
    folder.chmod(0o1777)
    with pytest.raises(CacheError, match=r"Set Canvas.cache_dir to a folder of your own\.$"):
        open_store()
    assert list(folder.iterdir()) == []


def test_a_group_may_write_only_if_the_user_is_alone_in_it(open_store, folder, monkeypatch):
    folder.mkdir()
    folder.chmod(0o775)
    user, members = pwd.getpwuid(os.geteuid()), []
    group = grp.struct_group((user.pw_name, "x", user.pw_gid, members))
    monkeypatch.setattr(grp, "getgrgid", lambda gid: group)
    assert open_store().lines == []
    members.append("someone else")
    with pytest.raises(CacheError, match="Other users can write"):
        open_store()


def test_another_users_folder_is_refused(open_store, folder, monkeypatch):
    folder.mkdir(0o700)
    monkeypatch.setattr(os, "geteuid", lambda: folder.stat().st_uid + 1)
    with pytest.raises(CacheError, match="belongs to another user"):
        open_store()


def test_a_folder_replaced_by_an_open_one_is_neither_read_nor_written(store, folder, tmp_path):
    put(store, "a", 1)
    store.flush()
    assert reuse(store, "a", 1)
    shutil.copytree(folder.rename(tmp_path / "moved"), folder)
    folder.chmod(0o777)
    assert not reuse(store, "a", 1)
    put(store, "b", 2)
    store.flush()
    assert len(files_in(folder)) == 1
    assert "Other users can write" in store.lines[-1]


def test_each_format_version_keeps_to_itself(store, open_store, monkeypatch):
    put(store, "a", 1)
    store.flush()
    monkeypatch.setattr(layout, "FORMAT_VERSION", layout.FORMAT_VERSION + 1)
    newer = open_store()
    assert newer.traces("a", "key") == []
    newer.clear()
    assert reuse(store, "a", 1)


def test_a_relative_folder_with_an_odd_name_stays_where_it_was(open_store, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    store = open_store("my cache?#%20 缓存")
    monkeypatch.chdir(store.directory)
    put(store, "a", frame(1))
    store.close()
    assert reuse(open_store(tmp_path / "my cache?#%20 缓存"), "a", frame(1))
    assert len(list(tmp_path.iterdir())) == 1
