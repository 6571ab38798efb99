"""Each way to install gives an oomfuzz that works away from the checkout."""

import importlib.metadata
import os
import shlex
import shutil
import site
import sys
import venv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import confined
import pytest
from running import COLD, COMMAND, ENVIRONMENT, SOURCE, oomfuzz, run, sweep, training_script, write

BUILD = COMMAND.parents[1]
FAIL_AT = """
import oomfuzz, pytest, torch
def test_it(assert_survives_oom):
    assert "site-packages" in oomfuzz.__file__
    with oomfuzz.fail_at(), pytest.raises(torch.OutOfMemoryError):
        torch.ones(4)
"""


def without_nvcc():
    folders = os.environ["PATH"].split(":")
    path = ":".join(folder for folder in folders if not shutil.which("nvcc", path=folder))
    return {"PATH": path, "HOME": os.environ["HOME"]}


def new_environment(folder):
    """With this one's packages, but not its oomfuzz, under paths that go with the folder."""
    venv.create(folder, with_pip=True)
    (packages,) = folder.glob("lib/python3*/site-packages")
    (folder / "packages").symlink_to(site.getsitepackages()[0])
    write(packages / "packages.pth", str(folder / "packages"))
    return folder / "bin"


def pip(programs, *words):
    run([programs / "pip", *words], 0, env=os.environ | without_nvcc(), timeout=3600)


def check_command(command, folder, environment, **variables):
    variables = without_nvcc() | {"XDG_CACHE_HOME": str(folder / "cache")} | variables
    options = {"cwd": folder, "env": variables}
    assert "PASSED" in run([command, "--scenario", "backward_hook"], 0, **options).out
    body = f"""
        assert sys.prefix == {str(environment)!r}
        runtimes = [line for line in open("/proc/self/maps") if "libcudart" in line]
        assert all("site-packages" in line for line in runtimes), runtimes
        step()
        """
    script = training_script(folder, body)
    assert "NO_HANDLER" in run([command, "--sample", "2", script], 0, **options).out
    as_command = "--sample", "2", "--", environment / "bin/python", script
    assert "NO_HANDLER" in run([command, *as_command], 0, **options).out


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """Of the working tree, committed or not."""
    folder = tmp_path_factory.mktemp("clone")
    files = run(["git", "ls-files", "-co", "--exclude-standard"], 0, cwd=SOURCE).out.splitlines()
    for file in (file for file in files if (SOURCE / file).exists()):
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(SOURCE / file, folder / file)
    who = "-c", "user.name=test", "-c", "user.email=test@localhost"
    for words in (["init"], ["add", "."], [*who, "commit", "-m", "Add everything"]):
        run(["git", *words], 0, cwd=folder)
    return folder


def check_package(programs, folder):
    test = write(folder / "test_it.py", FAIL_AT)
    variables = without_nvcc() | {"XDG_CACHE_HOME": str(folder / "cache")}
    run([programs / "python", "-m", "pytest", test], 0, cwd=folder, env=variables)


@pytest.mark.slow
@pytest.mark.parametrize("route", ["git", "clone", "clone with its PyTorch"])
def test_pip(tmp_path, clone, route):
    programs = new_environment(tmp_path / "an environment")
    options = ["--no-build-isolation"] if "PyTorch" in route else []
    pip(programs, "install", *options, f"git+file://{clone}" if route == "git" else clone)
    check_command(programs / "oomfuzz", tmp_path, programs.parent)
    check_package(programs, tmp_path)
    assert (programs.parent / "lib/cmake/oomfuzz").exists() == bool(options)
    assert (tmp_path / "cache/oomfuzz").exists() != bool(options)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("micromamba"), reason="the wheel's compiler needs micromamba")
def test_the_wheel_needs_no_compiler_and_no_namespace(tmp_path):
    release = importlib.metadata.version("torch").partition("+")[0]
    run(["make", "wheel", f"TORCHES={release}"], 0, cwd=SOURCE, timeout=7200)
    (wheel,) = SOURCE.glob("dist/*-cp{}{}-manylinux_2_28_*.whl".format(*sys.version_info))
    programs = new_environment(tmp_path / "an environment")
    run([programs / "pip", "install", "--no-index", wheel], 0, env={"PATH": str(programs)})
    wheel.unlink()  # it lacks the other releases
    words = shlex.join([*confined.prefix(), str(programs / "oomfuzz")])
    write(tmp_path / "confined", f'#!/bin/sh\nexec {words} "$@"').chmod(0o755)
    check_command(tmp_path / "confined", tmp_path, programs.parent, CXX="none")
    check_package(programs, tmp_path)
    assert not (tmp_path / "cache/oomfuzz").exists()


@pytest.mark.slow
def test_cmake_and_the_googletest_example(tmp_path):
    prefix, example = tmp_path / "prefix", tmp_path / "example"
    run(["cmake", "--install", BUILD, "--prefix", prefix], 0)
    check_command(prefix / "bin/oomfuzz", tmp_path, Path(sys.prefix))
    source = SOURCE / "examples/googletest"
    run(["cmake", "-S", source, "-B", example, f"-DCMAKE_PREFIX_PATH={prefix}"], 0)
    run(["cmake", "--build", example], 0)
    run(["ctest", "--test-dir", example, "--output-on-failure", "--no-tests=error"], 0)


def test_an_installed_copy_runs_and_has_no_link_to_the_checkout(tmp_path):
    run(["cmake", "--install", BUILD, "--prefix", tmp_path], 0)
    for file in ("oomfuzz/oomfuzz-worker", "oomfuzz/_agent.so", "liboomfuzz.so"):
        libraries = run(["ldd", tmp_path / "lib" / file], 0).out
        assert "not found" not in libraries and str(BUILD) not in libraries
        assert "libpython" not in libraries
    assert "torch" not in run(["ldd", tmp_path / "lib/oomfuzz/oomfuzz-worker"], 0).out
    assert run([tmp_path / "bin/oomfuzz", "list"], 0).out == oomfuzz("list").out
    assert not any(path.is_symlink() for path in tmp_path.rglob("*"))


def another_pytorch(folder, version):
    """This one's files under another version. It gives the variables by which that is used."""
    packages = Path(site.getsitepackages()[0])
    (folder / "torch").mkdir()
    (folder / "nvidia").symlink_to(packages / "nvidia")
    for each in (packages / "torch").iterdir():
        (folder / "torch" / each.name).symlink_to(each)
    (file := folder / "torch/version.py").unlink()
    file.write_text((packages / "torch/version.py").read_text() + f"\n__version__ = {version!r}")
    return COLD | {"PYTHONPATH": str(folder), "XDG_CACHE_HOME": str(folder / "cache")}


@pytest.mark.parametrize(
    ("version", "cure"), [("2.99.0", "needs no compiler: 2."), ("2.10.0", "--upgrade torch")]
)
def test_a_pytorch_that_cannot_be_built_for_is_refused_with_the_cure(tmp_path, version, cure):
    environment = another_pytorch(tmp_path, version) | {"CXX": "missing++"}
    for words in (["--scenario", "forward"], ["exec", tmp_path / "torch/version.py"], ["doctor"]):
        result = oomfuzz(*words, status=3, env=environment)
        assert version in result.out + result.err and cure in result.out + result.err


@pytest.mark.slow
def test_another_pytorch_is_built_for_once_though_several_start_at_once(tmp_path):
    environment = another_pytorch(tmp_path, "2.99.0.dev1")
    words = "--sample", 2, training_script(tmp_path)
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda _: sweep(*words, env=environment), range(3)))
    assert {each["torch"] for each in results} == {"2.99.0.dev1"}
    assert sum("building for PyTorch 2.99" in each.err for each in results) == 1
    assert "building" not in oomfuzz(*words, env=environment | {"CXX": "missing++"}).err


def test_another_python_is_refused_with_the_cure(tmp_path):
    probe = write(tmp_path / "sitecustomize.py", "import sys; sys.version_info = (3, 99)")
    environment = {**ENVIRONMENT, "PYTHONPATH": str(tmp_path)}
    err = oomfuzz("exec", probe, status=3, env=environment).err
    assert "is Python 3.99" in err and "Install oomfuzz in" in err


@pytest.mark.parametrize(("mode", "cause"), [(None, "No such file"), (0o644, "Permission denied")])
def test_a_python_that_cannot_be_run_is_not_blamed_on_the_build(tmp_path, mode, cause):
    python = tmp_path / "python"
    if mode:
        python.touch(mode)
    environment = {**ENVIRONMENT, "OOMFUZZ_PYTHON": str(python)}
    err = oomfuzz("--scenario", "forward", status=3, env=environment).err
    assert f"{python}: {cause}" in err and "ebuild" not in err
    out = oomfuzz("doctor", status=3, env=environment).out
    assert cause in out and " ok " not in out.partition("Devices")[2]


def test_the_doctor_has_a_cure_for_each_thing_that_is_missing(tmp_path):
    write(tmp_path / "sitecustomize.py", "import sys; sys.modules['traceml'] = None")
    out = oomfuzz("doctor", env={**ENVIRONMENT, "PYTHONPATH": str(tmp_path)}).out
    rows = {line.split()[0]: line.split(maxsplit=2)[1:] for line in out.splitlines() if line}
    assert rows["cpu"][0] == rows["profiler"][0] == rows["worker"][0] == "ok"
    assert rows["traceml"][0] == "missing" and "pip install" in rows["traceml"][1]
