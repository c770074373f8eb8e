"""Memory, CPU and GPUs over time."""

import itertools
import os
import sys
from types import SimpleNamespace

import pytest

from runner.model.memory_growth import gpu_growth, growth
from runner.supervise.watch import gpus
from runner.supervise.watch.gauges import Peaks, spacing
from tests.support import wait_for


def test_a_memory_error_names_the_block_in_which_memory_grew(project):
    source = """
        # %% Small
        small = b"x" * 40_000_000
        # %% Load
        data = b"x" * 300_000_000
        # %% Train
        more = bytearray(2**60)
    """
    run = project.run(source).run
    assert run.failures[0].type == "MemoryError"
    grown = growth(run.blocks, run.watched.readings)
    assert (grown.block.title, grown.bytes) == ("Load", pytest.approx(300e6, rel=0.05))


def test_the_tree_counts_its_workers_and_shared_memory_once(project):
    source = """
        import os, time
        # %% Share
        shared = b"x" * 100_000_000
        for _ in range(4):
            if os.fork() == 0:
                os.close(1), os.close(2), time.sleep(6), os._exit(0)
        time.sleep(1.5)
        # %% Work
        if os.fork() == 0:
            time.sleep(1.5)
            own = b"y" * 300_000_000
            while time.process_time() < 1: pass
            time.sleep(3), os._exit(0)
        for _ in range(5): os.wait()
    """
    run = project.run(source).run
    readings = run.watched.readings
    assert 400e6 < max(each.bytes for each in readings) < 500e6
    assert growth(run.blocks, readings).block.title == "Work"
    timed = [each for each in readings if each.cores is not None]
    used = sum(now.cores * (now.seconds - then.seconds) for then, now in itertools.pairwise(timed))
    assert 0.8 < used < 1.6


def test_a_week_of_swinging_memory_takes_few_events():
    elapsed, usages = 0.0, 0
    while elapsed < 7 * 24 * 3600:
        elapsed, usages = elapsed + max(0.5, spacing(elapsed)), usages + 1
    assert usages < 6000
    peaks = Peaks()
    hour = [peaks.feed(100_000_000 * (1 + tick % 2), 86_400 + tick / 20) for tick in range(20 * 3600)]
    assert 1 <= len(list(filter(None, hour))) <= 31
    assert peaks.feed(900_000_000, 90_000) is None
    assert peaks.feed(100_000_000, 90_000.05).bytes == 900_000_000


def test_visible_gpus_are_followed_once_cuda_is_in_use(project, monkeypatch):
    rows = r"0, GPU-aa, 7, 1\n1, GPU-bb, 100, 20\n2, GPU-cc, 5, [N/A]\n1, GPU-bb, 60, 40\n"
    project.write("nvidia-smi", f"#!/bin/sh\nprintf '{rows}'\nexec sleep 100\n").chmod(0o755)
    device = project.write("device", "")
    monkeypatch.setenv("PATH", str(project.path), prepend=os.pathsep)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "1,GPU-c")
    monkeypatch.setattr(gpus, "_CUDA_DEVICE", str(device))
    followed = gpus.Gpus(SimpleNamespace())
    assert not gpus.uses_cuda(os.getpid())
    with device.open():
        wait_for(lambda: followed.poll([os.getpid()]) or followed.bytes)
    followed.close()
    assert followed.take() == ({"1": 100 * 2**20, "2": 5 * 2**20}, {"1": 30.0})
    assert followed.take() == ({}, {})


@pytest.mark.gpu
@pytest.mark.skipif(not os.path.exists("/dev/nvidiactl") or sys.platform != "linux", reason="there is no GPU")
def test_a_real_gpu_shows_its_memory_and_load(project):
    source = """
        import time, torch
        torch.zeros(1, device="cuda"); time.sleep(5)
        # %% Multiply
        matrix, end = torch.ones(2**14, 2**14, device="cuda"), time.time() + 6
        while time.time() < end:
            (matrix @ matrix).sum().item()
    """
    run = project.run(source).run
    assert max(load for each in run.watched.readings for load in each.gpu_load.values()) > 50
    assert gpu_growth(run.blocks, run.watched.readings).block.title == "Multiply"
