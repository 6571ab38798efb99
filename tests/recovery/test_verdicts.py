"""A verdict says no more than what was compared, in every output."""

import json
from xml.etree import ElementTree

import oomfuzz as api
import pytest
from running import SOURCE, oomfuzz, sweep, training_script

CASES = SOURCE / "tests/recovery/cases"
CPU = "--device", "cpu", "--steps", 1
RETRY = """
    for _ in range(3):
        try:
            loss = model(torch.ones(3, 4)).sum()
        except torch.OutOfMemoryError:
            {}
            loss = model(torch.ones(3, 4)).sum()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    """
INFERENCE = """
    try:
        out = model(torch.ones(3, 4))
    except torch.OutOfMemoryError:
        out = model(torch.ones(3, 4))
    """
UNSEEN = "its result is neither returned, kept nor written"
ENDING = """
    try:
        step()
    except torch.OutOfMemoryError:
        {}
    """
SAVE = "torch.save(model.state_dict(), 'last.pt')"
PICKLE = "__import__('pickle').dump(model, open('last.pkl', 'wb'))"
SALIENCY = "torch.autograd.grad(model(x := torch.ones(3, 4, requires_grad=True)).sum(), x)"
PROGRAMS = {
    "no handler": ("step()", "no_handler", None),
    "logs and raises": (ENDING.format("print('full'); raise"), "passed", None),
    "raises any error again": (
        ENDING.format("raise").replace("torch.OutOfMemoryError", "Exception"),
        "no_handler",
        None,
    ),
    "retries a forward": (RETRY.format("pass"), "passed", None),
    "logs to a file and retries": (RETRY.format("open('log', 'a').write('x')"), "passed", None),
    "saves and retries": (RETRY.format(SAVE), "passed", None),
    "saves and raises": (ENDING.format(SAVE + "; raise"), "passed", None),
    "saves what cannot be read": (ENDING.format(PICKLE + "; exit(3)"), "not_judged", "it writes"),
    "exits": (ENDING.format("exit(3)"), "passed", None),
    "uses its result": (INFERENCE + "assert len(out)", "passed", None),
    "prints its result": (
        INFERENCE.replace("out = ", "print(").replace("4))", "4)))"),
        "passed",
        None,
    ),
    "keeps its result to itself": (INFERENCE, "not_judged", UNSEEN),
    "gradients for no parameter": (
        "if True:" + INFERENCE.replace("model(torch.ones(3, 4))", SALIENCY) + "step(); step()",
        "not_judged",
        UNSEEN,
    ),
    "evaluation between steps": ("if True:" + INFERENCE + "step(); step()", "not_judged", UNSEEN),
    "has no source": (
        f"exec({'if True:' + INFERENCE!r})",
        "not_judged",
        "its source cannot be read",
    ),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_pass_is_earned_and_anything_less_has_its_one_reason(tmp_path, name):
    body, verdict, why = PROGRAMS[name]
    words = "--require-judged", "--nth", "6-7", training_script(tmp_path, body)
    result = sweep(*CPU, *words, status=0 if verdict == "passed" else 3, cwd=tmp_path)
    assert result["verdict"] == result["runs"][0]["verdict"] == verdict
    assert result.out.splitlines()[-1].startswith(verdict.upper() + ": ")
    handlers = result["runs"][0]["handlers"]
    assert [each["status"] for each in handlers] == [verdict] * (verdict != "no_handler")
    for each in handlers:
        assert (each["tried"], each["judged"]) == (2, 0 if why else 2)
        assert each["why"] == why or each["why"].startswith(why)


@pytest.mark.parametrize(("order", "verdict"), [("list", "passed"), ("reversed", "not_judged")])
def test_printed_results_earn_a_pass_only_in_their_order(tmp_path, order, verdict):
    body = f"""
        def show(rows):
            try:
                print(*(f"{{it:.4f}}" for it in model(rows)[:, 0].tolist()), sep="\\n")
            except torch.OutOfMemoryError:
                for half in {order}(rows.chunk(2)):
                    show(half)
        with torch.no_grad():
            show(torch.randn(6, 4))
        """
    assert sweep(*CPU, "--fault", "once", training_script(tmp_path, body))["verdict"] == verdict


def test_the_table_of_handlers_is_in_every_output(tmp_path):
    unreached = "\n    if False:" + ENDING.format("pass").replace("\n", "\n    ")
    script = training_script(tmp_path, RETRY.format("pass") + INFERENCE + unreached)
    files = {name: tmp_path / name for name in ("json", "junit", "html")}
    report = api.sweep(script, device="cpu", steps="all", **files)
    assert report.passed and report.verdict == report.runs[0].verdict == "not_judged"
    retry, inference, never = report.runs[0].handlers
    assert (retry.status, retry.line, retry.file) == ("passed", 12, str(script))
    assert retry.points >= retry.tried == retry.judged == retry.outcomes["redone"] > 0
    assert retry.compared == ("updates", "context", "memory")
    assert (inference.status, never.status) == ("not_judged", "not_reached")
    assert "updates" not in inference.compared

    text = " ".join(report.text.split())
    assert f"train.py:12 passed {retry.points} {retry.tried} {retry.judged} redone" in text
    assert inference.why in text and inference.why in files["html"].read_text()
    suite = ElementTree.parse(files["junit"]).getroot()[0]
    assert suite.find("properties/property[@name='verdict']").get("value") == "not_judged"
    skipped = [each.get("message") for each in suite.findall("testcase/skipped")]
    assert f"not_judged: {inference.why}" in skipped and suite.get("errors") == "0"

    assert oomfuzz("report", files["json"]).out == report.text
    oomfuzz("report", files["json"], "--require-judged", "--junit", files["junit"], status=3)
    assert ElementTree.parse(files["junit"]).getroot().get("errors") == "1"


def test_a_helper_is_tried_from_each_place_that_calls_it(tmp_path):
    body = """
        def forward(x):
            try:
                return model(x)
            except torch.OutOfMemoryError:
                return model(x) if torch.is_grad_enabled() else model(x[:1])
        for _ in range(2):
            optimizer.zero_grad()
            forward(torch.ones(3, 4)).sum().backward()
            optimizer.step()
        with torch.no_grad():
            forward(torch.ones(3, 4))
        """
    result = sweep("--device", "cpu", "--fault", "once", training_script(tmp_path, body), status=1)
    (finding,) = result["findings"]
    assert "1 row for 3 inputs" in finding["message"]


def test_a_check_judges_what_no_probe_sees(tmp_path):
    check = tmp_path / "check.py"
    check.write_text("def check(state): return state.globals['out'].shape[1] == 2")
    result = sweep(*CPU, "--check", check, training_script(tmp_path, INFERENCE))
    assert result["verdict"] == "passed"
    assert "check" in result["runs"][0]["handlers"][0]["compared"]


@pytest.mark.parametrize(("size", "words"), [("1", "did not run out"), ("2**50", "ran out")])
def test_with_no_fault_the_verdict_says_whether_the_program_ran_out(tmp_path, size, words):
    result = sweep(*CPU, "--fault", "none", training_script(tmp_path, f"torch.empty({size})"))
    assert result["verdict"] == "done"
    assert result.out.splitlines()[-1].startswith("DONE: ") and words in result.out.splitlines()[-1]


def test_the_first_allocation_of_a_try_is_not_its_own_reference(tmp_path):
    body = """
        for number in range(4):
            optimizer.zero_grad()
            x = torch.full((3, 4), number + 1.0)
            try:
                {}
            except torch.OutOfMemoryError:
                continue
            loss.sum().backward()
            optimizer.step()
        """
    for forward, verdict in (("model(x)", "passed"), ("model[0](x)", "not_judged")):
        result = sweep(
            *CPU, "--nth", 6, training_script(tmp_path, body.format(f"loss = {forward}"))
        )
        assert result["verdict"] == verdict
        roles = [trial["role"] for trial in result["trials"]]
        assert roles == ["planned", "reference"][: 1 + (verdict == "passed")]


def test_a_crash_in_a_trial_that_an_oracle_asked_for_fails_the_sweep():
    result = sweep(*CPU, CASES / "crash_in_late_round.py", status=1)
    (finding,) = (each for each in result["findings"] if each["kind"] == "crash")
    assert {result["trials"][each]["role"] for each in finding["trials"]} == {"reference"}
    assert result["runs"][0]["handlers"][0]["status"] == "failed"


def test_the_harness_s_clocks_and_sleep_stay_plain_functions(tmp_path):
    assert sweep(*CPU, CASES / "class_clock_fixed.py")["verdict"] == "passed"
    body = """
        import pickle, time
        class Waiter:
            sleep, now, threads = time.sleep, time.monotonic_ns, torch.set_num_threads
        for _ in range(3):
            Waiter().sleep(0 * Waiter().now()), Waiter().threads(1)
            assert pickle.loads(pickle.dumps(time.time)) is time.time
            step()
        """
    result = sweep(*CPU, "--fault", "persistent", "--module", 2, training_script(tmp_path, body))
    assert {trial["outcome"] for trial in result["trials"]} == {"raised"}


def test_a_baseline_excuses_only_the_shapes_that_it_saw_missed(tmp_path):
    known = tmp_path / "known.json"
    handler = "if not any(word in str(sys.exception()) for word in {}): raise"

    def with_words(words, *options, status):
        body = ENDING.format(handler.format(words)).replace("torch.OutOfMemory", "Runtime")
        script = training_script(tmp_path, body)
        return sweep(*CPU, "--nth", 6, "--error", "all", *options, script, status=status)

    with_words(["memory", "STATUS"], "--write-baseline", known, status=0)
    assert json.loads(known.read_text())["known"][0]["extent"] == ["cudnn", "cudnn-find"]
    with_words(["memory", "STATUS"], "--baseline", known, status=0)
    worse = with_words(["out of memory", "STATUS"], "--baseline", known, status=1)
    assert "The baseline has this finding, but not for: cpu." in worse.out
