"""Where compiled code is kept, in processes of their own."""

import os
import subprocess
import sys

import pytest

PROGRAM = """
import os, resource
from sonorant import version
version.__version__ = os.environ["RELEASE"]
from sonorant.jit import kernel
resource.setrlimit(resource.RLIMIT_FSIZE, [int(os.environ["ROOM"])] * 2)

@kernel
def double(x):
    return 2 * x

assert double(21) == 42
print(len(double.stats.cache_hits))
"""

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="sets up Linux's folders")


@pytest.fixture
def was_cached(tmp_path):
    """As a user with no home, from a read-only install."""
    (tmp_path / "program.py").write_text(PROGRAM)
    (tmp_path / "__pycache__").touch()  # unlike permissions, this stops root too

    def run(release="1", room=10**9):
        names = {"HOME": os.devnull, "TMPDIR": str(tmp_path), "RELEASE": release, "ROOM": str(room)}
        command = [sys.executable, tmp_path / "program.py"]
        done = subprocess.run(command, env=names, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        run.messages = done.stderr
        return done.stdout.strip() == "1"

    return run


def test_a_damaged_cache_is_made_again_and_an_upgrade_does_not_use_it(was_cached, tmp_path):
    assert not was_cached()
    (index,) = tmp_path.glob("sonorant-*/*/*.nbi")
    index.write_bytes(b"")
    assert not was_cached()
    assert was_cached()
    assert not was_cached(release="2")


def test_a_full_disk_does_not_leave_older_code_in_use(was_cached, tmp_path):
    assert not was_cached()
    (tmp_path / "program.py").write_text(PROGRAM.replace("2 *", "3 *").replace("42", "63"))
    assert not was_cached(room=3000)  # for the index, but not for the code
    assert "NUMBA_CACHE_DIR" in was_cached.messages
    assert not was_cached()


def test_a_folder_that_others_may_write_to_is_not_used(was_cached, tmp_path):
    folder = tmp_path / f"sonorant-{os.getuid()}"
    folder.mkdir()
    folder.chmod(0o777)
    assert not was_cached()
    assert "NUMBA_CACHE_DIR" in was_cached.messages
    assert not list(folder.iterdir())
