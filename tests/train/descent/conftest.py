import pytest
import torch


@pytest.fixture(autouse=True)
def unrecorded(monkeypatch):
    """Descents in the tests' own process start no run. Those in a project's scripts still do."""
    monkeypatch.setenv("RUNNER_DISABLED", "1")
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)
