"""What the agent concludes from a program's source, and from where it lies."""

import pytest
from running import sweep, training_script

CPU = "--device", "cpu", "--fault", "once", "--phase", "forward", "--sample", 1


@pytest.mark.parametrize(
    ("name", "count"), [("OOMError", 1), ("CudaOOMError", 1), ("BLOOMError", 0)]
)
def test_a_handler_that_names_an_oom_in_capitals_is_the_user_s_own(tmp_path, name, count):
    body = f"step()\ndef unused():\n    try: step()\n    except {name}: pass"
    [run] = sweep(*CPU, "--dry-run", training_script(tmp_path, body))["runs"]
    assert len(run["own_handlers"]) == count


def test_a_slip_in_a_folder_called_testing_is_no_check_of_the_program_s(tmp_path):
    body = """
    losses = {}
    for turn in range(3):
        try:
            step()
            losses[turn] = 1
        except torch.OutOfMemoryError:
            optimizer.zero_grad()
        print(losses[turn])
    """
    result = sweep(*CPU, training_script(tmp_path / "testing", body), status=1)
    assert "dies of another error (KeyError" in result["findings"][0]["message"]
