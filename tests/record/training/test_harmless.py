import pytest

from tests.record.training import probes
from tests.record.training.forking import results_of


@pytest.fixture(scope="module")
def results(shared_project):
    return results_of(shared_project, probes)


@pytest.mark.parametrize("name", probes.SCRIPTS)
def test_the_script_cannot_tell(results, name):
    assert results[name].heard == results[name].plain
    assert results[name].run.notes == ()


@pytest.mark.parametrize("name", ["compiled_model", "compiled_optimiser", "compiled_step"])
def test_compiled_training_is_still_heard(results, name):
    run = results[name].run
    assert results[name].plain["graphs"]
    assert results[name].plain["recompilations"] or name == "compiled_optimiser"
    assert [(each.name, each.steps) for each in run.models] == [("Sequential", 6)]
    assert (run.metrics["torch/loss"].count, run.metrics["torch/lr"].last) == (6, 0.1)


def test_values_of_an_unknown_scale_are_left_out(results):
    names = set(results["compiled_step_with_scaler"].run.metrics)
    assert names == {"torch/lr", "torch/steps_per_second", "torch/update_ratio"}


def test_steps_are_counted_after_one_that_raised(results):
    assert results["errors_and_what_follows"].run.models[0].steps == 8
