import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from aimemory_vault.base import database
from driver import BIN, cache_files, sync
from helpers import append, event, snapshot
from reading import assert_equals_fresh_build, bodies, changed


@pytest.fixture
def cache(vault):
    append(vault, event(body="one"))
    sync(vault)
    append(vault, event(body="two"))
    (path,) = cache_files()
    return path


@pytest.mark.parametrize(
    "damage",
    [lambda _: b"rubbish" * 999, lambda data: data[:9000], lambda data: data[:8192].ljust(len(data), b"x")],
)
def test_a_corrupt_cache_is_rebuilt(vault, cache, damage):
    cache.write_bytes(damage(cache.read_bytes()))
    assert sync(vault).events == 2
    assert_equals_fresh_build(vault)


def test_a_locked_cache_is_bypassed_and_catches_up_later(vault, cache, monkeypatch):
    connect = sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", lambda path, **more: connect(path, **more | {"timeout": 0.01}))
    with closing(sqlite3.connect(cache, isolation_level=None)) as other:
        other.execute("BEGIN EXCLUSIVE")
        assert bodies(vault) == ["one", "two"]
        assert sync(vault).created == 1
    append(vault, event(body="three"))
    sync(vault)
    assert_equals_fresh_build(vault)


def test_a_cache_folder_that_cannot_be_made_is_done_without(vault, cache, home, monkeypatch):
    (home / "a file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(home / "a file"))
    assert (sync(vault).events, bodies(vault)) == (2, ["one", "two"])
    assert not changed(sync(vault))


def test_a_full_disk_is_a_clear_error_and_the_next_sync_mends_all(vault, cache):
    log = (vault.root / "work.log").read_bytes()
    no_room = ["sh", "-c", 'ulimit -f 0; exec "$@"', "sh", BIN / "aimemory", "sync", "--vault", vault.root]
    done = subprocess.run(no_room, capture_output=True, text=True)
    assert (done.returncode, "Traceback" in done.stderr) == (1, False)
    assert "free disk space" in done.stderr
    assert snapshot(vault.root)["work.log"] == log
    assert sync(vault).rescued == 0
    assert_equals_fresh_build(vault)


def test_a_mistake_in_sql_is_raised_and_leaves_the_cache_alone(vault, cache):
    inode = cache.stat().st_ino
    with closing(sqlite3.connect(cache, isolation_level=None)) as db:
        db.execute("ALTER TABLE events RENAME TO misspelt")
        with pytest.raises(sqlite3.OperationalError, match="no such table"):
            bodies(vault)
        assert cache.stat().st_ino == inode
        assert db.execute("SELECT count(*) FROM misspelt").fetchall() == [(1,)]


@pytest.mark.parametrize("name", ["desk.py", "base/secrets/labels.py", "index/schema.sql"])
def test_a_change_to_any_file_of_the_program_means_another_cache(tmp_path, monkeypatch, name):
    package = shutil.copytree(Path(database.__file__).parents[1], tmp_path / "package")
    monkeypatch.setattr(database, "__file__", str(package / "base/database.py"))
    before = database.program_stamp()
    (package / "base/__pycache__").mkdir(exist_ok=True)
    (package / "base/__pycache__/new.pyc").touch()
    assert database.program_stamp() == before
    (package / name).write_text("changed")
    assert database.program_stamp() != before
