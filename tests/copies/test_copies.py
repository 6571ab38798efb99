"""Under --sandbox copy a program sees what it would see on a real disk, and changes nothing."""

import ctypes
import os
import platform
import shutil
import sys
from pathlib import Path

import confined
import pytest
from running import COMMAND, ENVIRONMENT, run, training_script, write

HAS_LANDLOCK = ctypes.CDLL(None).syscall(confined.LANDLOCK, 0, 0, 1) >= 2
PRELOAD = {
    "LD_LIBRARY_PATH": str(COMMAND.parents[1] / "lib/oomfuzz"),
    "LD_PRELOAD": "liboomfuzz_copies.so",
}


def state_of(folder):
    def of(path):
        found = path.lstat()
        is_file = path.is_file() and not path.is_symlink()
        return found.st_mode, found.st_mtime_ns, found.st_nlink, is_file and path.read_bytes()

    return {path: of(path) for path in [folder, *folder.rglob("*")]}


@pytest.mark.parametrize(
    "seed", [pytest.param(each, marks=pytest.mark.slow if each > 3 else ()) for each in range(100)]
)
def test_random_changes_go_as_on_a_real_disk(tmp_path, seed):
    for name in ("real/in", "kept/in"):  # a link that is moved may lead one folder up
        for file in ("a/a/a", "a/b", "a/c/b", "b", "c/a"):
            write(tmp_path / name / file, file)
        (tmp_path / name / "c/b").symlink_to("../a")
    (tmp_path / "layers").mkdir()
    before = state_of(tmp_path / "kept")
    words = sys.executable, Path(__file__).with_name("wander.py"), str(seed)
    real = run(words, 0, cwd=tmp_path / "real/in").out
    kept = run(
        [*words, tmp_path / "layers"], 0, cwd=tmp_path / "kept/in", env=ENVIRONMENT | PRELOAD
    )
    assert kept.out.splitlines() == real.splitlines()
    assert state_of(tmp_path / "kept") == before


def dry_run(folder, body, *options, status=0):
    """As an ordinary user with no namespaces. The folder must stay as it was."""
    script = training_script(folder, body)
    before = state_of(folder)
    words = [*confined.prefix(*options), COMMAND, "--device", "cpu", "--dry-run", script]
    result = run(words, status, cwd=folder)
    assert state_of(folder) == before
    return result


TOOLS = r"""
import ctypes, glob, multiprocessing, signal, socket, sqlite3, subprocess, tempfile
import safetensors.torch
step()
safetensors.torch.save_file({"x": torch.ones(2)}, "old")
assert safetensors.torch.load_file("old")["x"].sum() == 2
with sqlite3.connect("new.db") as base:
    base.executescript("pragma journal_mode=wal; create table t(x); insert into t values (1)")
assert sqlite3.connect("new.db").execute("select * from t").fetchall() == [(1,)]
with socket.socket(socket.AF_UNIX) as server, socket.socket(socket.AF_UNIX) as client:
    os.mkdir(folder := os.path.join(tempfile.gettempdir(), "long" * 20))
    server.bind(folder + "/socket")
    server.listen()
    client.connect(server.getsockname())
assert next(iter(torch.utils.data.DataLoader([1], num_workers=1, multiprocessing_context="fork")))
open("made.py", "w").write("ANSWER = 42")
import made
scratch = os.environ["OOMFUZZ_SCRATCH"]
assert scratch not in glob.glob(os.path.dirname(scratch) + "/*")
lock = (kept := multiprocessing.get_context("spawn").Lock())._semlock
type(lock)._rebuild(0, lock.kind, lock.maxvalue, lock.name)
del os.environ["LD_PRELOAD"]
assert os.system("echo new >old") == 0 and open("old").read() == "new\n"
signal.signal(signal.SIGSYS, signal.SIG_DFL)
signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
os.utime("old", (1, 2))
signal.pthread_sigmask(signal.SIG_SETMASK, [])
shell = '''
    mkdir -p d/e && cd d && echo 'int f(void) { return 7; }' >e/f.c && sed -i s/7/8/ e/f.c
    tar czf ../d.tgz e && rm -r e && tar xzf ../d.tgz
    cp -a e g && mv g h && test "$(echo *)" = "e h"
    cc -shared -o ../f.so $(find h -name '*.c')
    cd .. && printf '#!/bin/sh\\ntouch ran' >s && chmod +x s
    ./s && git init -q . && git add -A
'''
subprocess.run(["sh", "-ec", shell], env={"PATH": os.environ["PATH"]}, check=True)
assert ctypes.CDLL("./f.so").f() == 8 and os.path.exists("ran")
"""


@pytest.mark.parametrize("options", [(), pytest.param(("--no-landlock",), marks=pytest.mark.slow)])
def test_everyday_libraries_and_programs_work_on_the_copies(tmp_path, options):
    write(tmp_path / "old", "real")
    err = dry_run(tmp_path, TOOLS, *options).err
    assert err.count("has no Landlock") == (bool(options) or not HAS_LANDLOCK)


@pytest.mark.skipif(not HAS_LANDLOCK, reason="this kernel has no Landlock")
def test_a_write_that_goes_round_the_c_library_is_denied(tmp_path):
    write(tmp_path / "old", "real")
    openat = {"x86_64": 257, "aarch64": 56}[platform.machine()]
    body = f"""
        import ctypes
        step()
        call = ctypes.CDLL(None, use_errno=True).syscall
        for name in (b"old", b"new"):
            assert call({openat}, -100, name, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600) == -1
            assert ctypes.get_errno() == 13
        """
    dry_run(tmp_path, body)


@pytest.mark.slow
def test_a_large_file_that_is_only_read_is_not_copied(tmp_path):
    (data := tmp_path / "data").touch()
    os.truncate(data, 1 << 40)
    body = f"""
        import numpy
        step()
        open("log", "w").write("new")
        assert numpy.memmap("data", mode="r")[-1] == 0
        assert os.stat("data").st_ino == {data.stat().st_ino}
        """
    words = "--device", "cpu", "--sample", "2", training_script(tmp_path, body)
    run([*confined.prefix(), COMMAND, *words], 0, cwd=tmp_path)


def test_dlopen_still_searches_its_callers_path(tmp_path):
    if not shutil.which("cc"):
        pytest.skip("there is no C compiler")
    source = '#include <dlfcn.h>\nint main(void) { return !dlopen("libown.so", RTLD_NOW); }'
    write(tmp_path / "main.c", source)
    run(["cc", "-shared", "-fPIC", "main.c", "-o", "libown.so"], 0, cwd=tmp_path)
    run(["cc", "main.c", "-ldl", "-Wl,--enable-new-dtags,-rpath,$ORIGIN"], 0, cwd=tmp_path)
    run([tmp_path / "a.out"], 0, env=PRELOAD)


def test_a_file_that_is_open_for_reading_cannot_be_changed_through_its_descriptor(tmp_path):
    write(tmp_path / "lr:[0.1]/old", "old")
    body = """
    import ctypes
    step()
    with open("lr:[0.1]/old") as file:
        os.fchmod(file.fileno(), 0o600)
    libc = ctypes.CDLL(None)
    libc.fopen.restype = libc.freopen.restype = ctypes.c_void_p
    assert libc.freopen(None, b"w", ctypes.c_void_p(libc.fopen(b"lr:[0.1]/old", b"r")))
    assert open("lr:[0.1]/old").read() == ""
    """
    dry_run(tmp_path, body, "--no-landlock")
