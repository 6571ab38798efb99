"""Each script's docstring has a line `Expect:` with the kinds of error that it must get, or none,
and may have a line `Options:`. One with no error must pass, unless it has a line `Verdict:`.
A line `Note:` has the cause of a note that it must get.
"""

import re

import pytest
from running import DEVICES, ENVIRONMENT, SOURCE, needs_vgpu, sweep

FOLDERS = SOURCE / "tests/recovery/cases", SOURCE / "examples/handlers"
CASES = {file.stem: file for folder in FOLDERS for file in sorted(folder.glob("*.py"))}
# After handlers in public code. Most guard inference, and some need a GPU.
FIELD = {file.stem: file for file in sorted((SOURCE / "tests/recovery/field").glob("*.py"))}
# One of each kind, and its correct twin.
PAIRS = (
    "accum_double_count",
    "endless_retry",
    "one_wording",
    "retry_inside_except",
    "stale_autocast",
    "swallow_every_batch",
    "unbound_variable",
)


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


def check(name, *words, **settings):
    file = (CASES | FIELD)[name]
    text = file.read_text()
    expected = set(re.search("^Expect: (.*)", text, re.M)[1].split(", ")) - {"none"}
    options = " ".join(re.findall("^Options: (.*)", text, re.M)).split()
    result = sweep(*options, *words, file, status=1 if expected else 0, **settings)
    assert {each["kind"] for each in result["findings"] if each["severity"] == "error"} == expected
    verdict = "failed" if expected else [*re.findall("^Verdict: (.*)", text, re.M), "passed"][0]
    assert result["verdict"] == verdict, result.out
    if verdict == "passed":
        assert sum(each["judged"] for each in result["runs"][0]["handlers"]) > 0
    for cause in re.findall("^Note: (.*)", text, re.M):
        assert cause in [each["cause"] for each in result["findings"]]
    return result


@pytest.mark.parametrize(("number", "name"), list(enumerate(PAIRS)))
def test_a_faulty_script_and_its_twin(number, name):
    device = ("cpu", "auto")[number % 2]
    for each in (name, f"{name}_fixed"):
        check(each, "--device", device, "--steps", 1, "--phase", "forward,backward", "--sample", 8)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("rows_repeated", r"it has \d+ rows for 24 inputs, and rows 0 to \d+ appear twice"),
        ("nearest_points", "The same samples went in"),
        slow("stale_tile_silent", "values are copies of others"),
        slow("export_csv", "the file .* differs"),
        slow("epoch_validation", "still divided by 24"),
        ("half_loaded_model", r"a later call, .* \(RuntimeError at half_loaded_model.py:\d+: "),
        ("stranded_thread", r"held by a waiting thread, .* at stranded_thread.py:\d+"),
        ("scripted_error_type", "has become a RuntimeError"),
    ],
)
@needs_vgpu
def test_a_finding_in_the_field_says_what_a_user_would(name, words):
    (finding,) = (each for each in check(name)["findings"] if re.search(words, each["message"]))
    assert "--error" not in finding["replay"]


@needs_vgpu
def test_looking_at_a_function_leaves_the_dict_of_its_locals_alone():
    check("options_from_locals_fixed", "--fault", "once")


@needs_vgpu
@pytest.mark.slow
@pytest.mark.parametrize("name", FIELD)
def test_every_script_of_the_field_on_vgpu(name):
    check(name, "--device", "vgpu")


@pytest.mark.slow
@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("name", CASES)
def test_every_script(name, device):
    check(name, "--device", device)


@pytest.mark.slow
@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("name", [n for n in CASES if "Expect: none" in CASES[n].read_text()])
def test_every_point_of_a_correct_script(name, device):
    check(name, "--device", device, "--all")


@needs_vgpu
@pytest.mark.slow
@pytest.mark.parametrize("name", [n for n in CASES if "Expect: none" in CASES[n].read_text()])
def test_a_correct_script_on_a_vgpu_whose_sums_vary(name):
    check(name, "--device", "vgpu", env={**ENVIRONMENT, "OOMFUZZ_VGPU_NOISE": "1"})
