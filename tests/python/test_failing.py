"""One real failure in this process."""

import sys

import oomfuzz
import pytest
import torch
from running import needs_vgpu, run, write
from running import oomfuzz as command
from torch import nn

ON_CUDA = """
import oomfuzz, pytest, torch

def test_it():
    model = torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.Linear(4, 4)).cuda()
    with oomfuzz.fail_at(phase="backward", module="0") as fault:
        with pytest.raises(torch.OutOfMemoryError, match="total capacity"):
            model(torch.ones(2, 4).cuda()).sum().backward()
    assert fault.truth.thread == "autograd"
    assert torch.cuda.memory_stats()["num_ooms"] == 1
"""


def train(model):
    model(torch.ones(2, 4)).sum().backward()


@pytest.fixture
def model():
    return nn.Sequential(nn.Linear(4, 8), nn.ReLU(), nn.Linear(8, 2))


@pytest.mark.parametrize(("phase", "module"), [("forward", "2"), ("backward", "0")])
def test_the_named_place_fails_once(model, phase, module):
    with oomfuzz.fail_at(phase=phase, module=module) as fault:
        with pytest.raises(torch.OutOfMemoryError):
            train(model)
        assert (model[2].weight.grad is not None) == (phase == "backward")
        assert model[0].weight.grad is None
        train(model)
    assert (fault.truth.phase, fault.truth.module) == (phase, module)
    assert fault.truth.source.startswith(__file__)


def test_a_later_occurrence_and_another_wording():
    with oomfuzz.fail_at(op="empty", min_bytes=400, occurrence=2, error="cublas") as fault:
        torch.empty(100), torch.empty(10)
        with pytest.raises(RuntimeError, match="CUBLAS_STATUS_ALLOC_FAILED"):
            torch.empty(101)
    assert fault.bytes == 404


def test_a_block_in_which_nothing_matches_fails_the_test(model):
    with pytest.raises(oomfuzz.NotFired, match="fc5"), oomfuzz.fail_at(module="fc5"):
        train(model)


def test_an_error_that_leaves_the_block_disarms_it(model):
    with pytest.raises(KeyError), oomfuzz.fail_at(phase="backward"):
        raise KeyError
    train(model)


def test_bad_use_is_named():
    with pytest.raises(ValueError, match="optimizer_step"), oomfuzz.fail_at(phase="optimiser"):
        pass
    with pytest.raises(RuntimeError, match="nested"), oomfuzz.fail_at(), oomfuzz.fail_at():
        pass
    with (
        pytest.raises(RuntimeError, match="oomfuzz exec -m pytest"),
        oomfuzz.fail_at(device="cuda"),
    ):
        pass


@needs_vgpu
def test_with_the_preload_it_is_the_cuda_allocator_s_own_failure(tmp_path):
    test = write(tmp_path / "test_it.py", ON_CUDA)
    result = command("exec", "--device", "vgpu", "-m", "pytest", "-q", test, cwd=tmp_path)
    assert "1 passed in" in result.out


def test_importing_the_package_does_not_import_pytorch():
    run([sys.executable, "-c", "import oomfuzz, sys; assert 'torch' not in sys.modules"], 0)
