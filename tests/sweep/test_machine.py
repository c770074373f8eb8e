import pytest

from runner.sweep.machine import THREAD_VARIABLES, Machine, Shares


@pytest.fixture(autouse=True)
def _plain_environment(monkeypatch):
    for name in (*THREAD_VARIABLES, "CUDA_VISIBLE_DEVICES"):
        monkeypatch.delenv(name, raising=False)


def test_cores_are_shared_out_unless_the_user_has_chosen(monkeypatch):
    shares = Shares(Machine("host", tuple(range(8)), ()))
    with shares.take(3) as third, shares.take(20) as twentieth:
        assert third == dict.fromkeys(THREAD_VARIABLES, "2")
        assert twentieth == dict.fromkeys(THREAD_VARIABLES, "1")
    monkeypatch.setenv("OMP_NUM_THREADS", "5")
    with shares.take(3) as chosen:
        assert chosen == dict.fromkeys(THREAD_VARIABLES, "5")


def test_a_trial_gets_the_gpu_that_is_free():
    shares = Shares(Machine("host", (0,), ("0", "1")))
    with shares.take(2) as long:
        for _ in range(2):
            with shares.take(2, alone=True) as short, shares.take(2, alone=True) as refused:
                assert (long["CUDA_VISIBLE_DEVICES"], short["CUDA_VISIBLE_DEVICES"]) == ("0", "1")
                assert refused is None


@pytest.mark.parametrize(
    ("visible", "gpus"), [(None, ("0", "1")), ("", ()), ("-1", ()), ("3, GPU-a,-1,2", ("3", "GPU-a"))]
)
def test_gpus_are_the_visible_ones_or_else_all(tmp_path, monkeypatch, visible, gpus):
    program = tmp_path / "nvidia-smi"
    program.write_text("#!/bin/sh\necho 'GPU 0: A (UUID: GPU-a)'; echo 'GPU 1: A (UUID: GPU-b)'\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    if visible is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert Machine.here().gpus == gpus
