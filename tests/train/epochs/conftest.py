import pytest
import torch


@pytest.fixture(autouse=True)
def _unrecorded(monkeypatch):
    """A call in pytest's own process must not start a run. Small models are quickest on one thread."""
    monkeypatch.setattr("runner.record.session.is_disabled", lambda: True)
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)
