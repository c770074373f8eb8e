"""Memory, CPU and GPUs over time."""

import itertools

import pytest

from runner.model.memory_growth import growth
from runner.supervise.watch.gauges import Peaks, spacing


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
