"""scripts/matrix. A stand-in for oomfuzz answers with the sample report, edited by each test."""

import json
import re
import sys
import textwrap
from html.parser import HTMLParser

import pytest
from running import COMMAND, SOURCE, needs_vgpu, run, write

SAMPLE = SOURCE / "tests/model/samples/report-1.json"
STAND_IN = """\
#!{python}
import json, sys
options = dict(zip(sys.argv[1::2], sys.argv[2::2]))
gpu, allocator = options.get("--gpu"), options["--allocator"]
report, status = json.load(open("{sample}")), 0
report["runs"][0].update(
    device=options["--device"], allocator=allocator, scenario=options["--scenario"]
)
{edit}
json.dump(report, open(options["--json"], "w"))
sys.exit(status)
"""
FOUR_CELLS = [
    *("--torch", "2.14", "--gpu", "sm_75,sm_90"),
    *("--allocator", "native,cudaMallocAsync", "--scenario", "backward_hook"),
]
PASSED = "✓ passed"


class Page(HTMLParser):
    """The text, the tags, and each table as the cells of its rows by their title."""

    def __init__(self, folder):
        super().__init__()
        self.text, self.tags, self.tables, self.row = "", set(), [], None
        self.feed((folder / "index.html").read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        if tag == "tbody":
            self.tables.append({})
            self.row = []

    def handle_data(self, data):
        self.text += data
        if self.row is not None:
            self.row.append(data)

    def handle_endtag(self, tag):
        if tag == "tr" and self.row:
            self.tables[-1][self.row[0]] = self.row[1:]
            self.row = []
        elif tag == "tbody":
            self.row = None


def matrix(*words, status=0):
    return run([sys.executable, SOURCE / "scripts/matrix", *words], status)


def program(path, text):
    write(path, text).chmod(0o755)
    return path


def stand_in(folder, edit=""):
    text = STAND_IN.format(python=sys.executable, sample=SAMPLE, edit=textwrap.dedent(edit))
    return program(folder / "stand in", text)


def four_cells(folder, edit="", *words, status=0):
    command = f"2.14={stand_in(folder, edit)}"
    matrix(*FOUR_CELLS, "--out", folder, "--command", command, *words, status=status)
    return Page(folder)


def test_the_whole_matrix_is_every_architecture_version_and_allocator():
    cells = matrix("list").out.split()
    assert len(set(cells)) == 6 * 3 * 3
    assert {"2.11-sm_75-native", "newest-sm_100-cudaMallocAsync"} < set(cells)


@pytest.mark.parametrize("cards", ["", "a100, h100"])
def test_the_jobs_run_each_cell_once_and_only_declared_cards_are_self_hosted(cards):
    jobs = json.loads(matrix("jobs", "--cards", cards).out)["include"]
    cells = []
    for job in jobs:
        cells += matrix("list", "--torch", job["torch"], "--gpu", job["gpu"]).out.split()
    assert sorted(cells) == sorted(matrix("list", "--cards", cards).out.split())
    assert len({job["name"] for job in jobs}) == len(jobs)
    real = {job["gpu"]: job["runner"] for job in jobs if "self-hosted" in job["runner"]}
    assert real == {f"cuda:{card}": ["self-hosted", card] for card in re.findall(r"\w+", cards)}


@pytest.mark.parametrize(
    ("flag", "value"),
    [
        ("--gpu", "sm_70"),
        ("--gpu", ""),
        ("--torch", "latest"),
        ("--allocator", "pool"),
        ("--scenario", "nothing"),
        ("--cards", "../a100"),
        ("--command", "pinned=/no/such/oomfuzz"),
        ("--command", "2.12=true"),
    ],
)
def test_a_bad_value_is_refused_by_name(flag, value):
    error = matrix("list", flag, value, status=2).err.splitlines()[-1]
    assert flag in error
    assert f"'{value.removesuffix('=true')}'" in error


def test_cells_that_agree_pass_with_no_difference(tmp_path):
    page = four_cells(tmp_path)
    assert "PASSED: 4 of 4 cells passed" in page.text
    assert "no difference in 4 cells" in page.text
    assert page.tables[1]["allocations"] == ["120"]


def test_a_real_card_is_run_on_the_cuda_device(tmp_path):
    four_cells(tmp_path, "print(*sys.argv[3:])", "--cards", "a100")
    log = tmp_path / "cells/2.14-cuda-a100-native/backward_hook.log"
    assert log.read_text() == "--device cuda --allocator native --scenario backward_hook\n"


def test_a_difference_is_shown_with_its_cells_and_its_axis(tmp_path):
    edit = """
        if gpu == "sm_90":
            report["points"].append({"bytes": 0})
        if allocator == "cudaMallocAsync":
            report["trials"][0]["attribution"]["verdict"] = "near"
    """
    _, variants, differences, shared = four_cells(tmp_path, edit).tables
    assert variants == {"sm_75": ["A", "B"], "sm_90": ["C", "D"]}
    assert differences["allocations"] == ["GPU", "120", "120", "121", "121"]
    assert differences["verdict of traceml: near"] == ["allocator", "0", "1", "0", "1"]
    assert "bytes requested" in shared


def test_a_handler_that_one_cell_cannot_judge_is_a_difference(tmp_path):
    edit = 'if gpu == "sm_90": report["runs"][0]["handlers"] = [{"status": "not_judged"}]'
    assert list(four_cells(tmp_path, edit).tables[2]) == ["handlers: not_judged"]


def test_the_same_sizes_in_another_order_are_a_difference(tmp_path):
    page = four_cells(tmp_path, 'if gpu == "sm_90": report["points"].reverse()')
    assert list(page.tables[2]) == ["order of sizes (hash)"]


def test_a_new_finding_fails_its_cells_and_the_matrix(tmp_path):
    edit = 'if gpu == "sm_90": report["findings"][0]["known"], status = False, 1'
    overview, _, differences, _ = four_cells(tmp_path, edit, status=1).tables
    assert overview == {"sm_75": [PASSED] * 2, "sm_90": ["✗ failed"] * 2}
    finding = "new error: misattribution, traceml, thread_local, backward"
    assert differences[finding] == differences["exit status"] == ["GPU", "0", "1"]


@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        ("status = 3", "exited with 3"),
        ("import os; os.kill(os.getpid(), 9)", "killed by signal 9"),
        ("sys.exit(0)", "cannot be read"),
        ("report = []", "cannot be read"),
        ("report['complete'] = False", "incomplete"),
        ("report['torch'] = '2.141.0'", "PyTorch 2.141.0, not 2.14"),
        ("report['runs'][0]['device'] = 'cpu'", "of another run"),
    ],
)
def test_a_cell_with_no_sound_report_is_broken_though_it_passed_before(tmp_path, edit, reason):
    four_cells(tmp_path)
    page = four_cells(tmp_path, f"if gpu == 'sm_90': {edit}", status=1)
    assert page.tables[0] == {"sm_75": [PASSED] * 2, "sm_90": ["! broken"] * 2}
    assert reason in page.text
    assert "no difference in 2 cells" in page.text


def test_a_cell_that_lacks_one_scenario_is_missing(tmp_path):
    both = "--scenario", "backward_hook,amp"
    four_cells(tmp_path, "", *both)
    (tmp_path / "cells/2.14-sm_75-native/amp.exit").unlink()
    done = matrix("page", *FOUR_CELLS, *both, "--out", tmp_path, status=1)
    assert "FAILED: 3 of 4 cells passed, 1 missing" in done.out
    assert Page(tmp_path).tables[0] == {"sm_75": ["? missing", PASSED], "sm_90": [PASSED] * 2}


def test_a_page_of_no_results_at_all_fails(tmp_path):
    matrix("page", "--out", tmp_path / "empty", status=1)
    assert "FAILED: 0 of 54 cells passed, 54 missing" in Page(tmp_path / "empty").text


def test_markup_in_a_report_or_a_log_stays_text(tmp_path):
    edit = r"""
        report["findings"][0]["tool"], status = "<script>tool\ud800", 1
        report["torch"] += "<iframe>"
        sys.stdout.buffer.write(b"</pre><img src=x>\xff")
    """
    page = four_cells(tmp_path, edit, status=1)
    assert all(text in page.text for text in ("<script>tool", "<iframe>", "</pre><img src=x>"))
    assert not page.tags & {"script", "iframe", "img"}


def test_an_environment_is_made_once_and_the_checkout_installed_every_time(tmp_path):
    calls = tmp_path / "calls"
    python = f"""\
        #!/bin/sh
        echo "$*" >>{calls}
        case $* in
          "-m venv "*) mkdir -p "$3/bin"; cp "$0" "$3/bin/python"; touch "$3/bin/pip" ;;
          "-c "*) echo 2.14.1+cu132 13.2 ;;
          *--no-build-isolation*) cp "{stand_in(tmp_path)}" "$(dirname "$0")/oomfuzz" ;;
        esac
    """
    words = "--python", program(tmp_path / "python", python), "--environments", tmp_path / "all"
    for _ in range(2):
        matrix("run", *FOUR_CELLS, "--out", tmp_path, *words)
    wanted = "-m venv", "torch==2.14.*", "nvidia-cuda-crt==13.2.*", "--no-build-isolation"
    assert [calls.read_text().count(each) for each in wanted] == [1, 2, 2, 2]


def test_a_failed_installation_breaks_only_the_cells_of_its_version(tmp_path):
    python = program(tmp_path / "python", "#!/bin/sh\necho 'the disk is full'; exit 1")
    words = "--torch", "2.11,2.14", "--python", python, "--environments", tmp_path / "all"
    page = four_cells(tmp_path, "", *words, status=1)
    assert page.tables[0]["sm_75"] == ["! broken"] * 2 + [PASSED] * 2
    assert page.text.count("the disk is full") == 1


@pytest.mark.slow
@needs_vgpu
def test_two_real_cells_differ_by_their_architecture(tmp_path):
    words = "--torch", "newest", "--gpu", "sm_75,sm_90", "--allocator", "native"
    matrix(*words, "--scenario", "transformer", "--command", f"newest={COMMAND}", "--out", tmp_path)
    overview, _, differences, _ = Page(tmp_path).tables
    assert overview == {"sm_75": [PASSED], "sm_90": [PASSED]}
    assert differences["bytes requested"][0] == "GPU"
