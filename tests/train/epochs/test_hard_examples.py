from collections import Counter

import numpy as np
import pytest
import torch
from torch import nn
from torch.utils.data import DataLoader

from runner import RunnerError
from runner.train import HardExamples
from tests.train.epochs.toy import network, samples, train

LABELS = np.repeat(["common", "middling", "rare"], [80, 17, 3])


def test_an_epoch_is_the_fraction_as_balanced_as_the_classes_allow():
    sampler = HardExamples(LABELS, 0.23)
    for _ in range(5):
        epoch = list(sampler)
        assert len(epoch) == len(set(epoch)) == len(sampler) == 23
        assert Counter(LABELS[epoch]) == {"common": 10, "middling": 10, "rare": 3}


def test_the_highest_losses_of_each_class_are_taken():
    sampler = HardExamples([0] * 10 + [1] * 10, 0.2)
    sampler.update(range(20), [*range(10), *range(100, 90, -1)])
    assert sorted(sampler) == [8, 9, 10, 11]
    sampler.update([9, 0], [0, np.nan])
    assert {0, 9} & set(sampler) == {0}


def test_samples_without_a_loss_come_before_any_repeat():
    sampler, seen = HardExamples([0] * 20, 0.25), []
    for _ in range(4):
        seen += (epoch := list(sampler))
        sampler.update(epoch, [1e9] * 5)
    assert sorted(seen) == list(range(20))


@pytest.mark.parametrize("labels", [[0] * 40, range(40)], ids=["one class", "more classes than places"])
def test_hard_samples_come_more_often_but_every_sample_comes_round(labels):
    sampler = HardExamples(labels, 0.25, ageing=0.1)
    epochs = []
    for _ in range(60):
        epochs.append(list(sampler))
        sampler.update(epochs[-1], [10.0 ** (index / 2) for index in epochs[-1]])
    longest_wait = 10 + 4
    for start in range(60 - longest_wait):
        assert len(set().union(*epochs[start : start + longest_wait])) == 40
    counts = Counter(index for epoch in epochs for index in epoch)
    assert counts[39] > 4 * counts[0]


def test_the_seed_alone_decides_the_order():
    assert list(HardExamples(LABELS)) == list(HardExamples(LABELS)) != list(HardExamples(LABELS, seed=1))


@pytest.mark.parametrize("loss", [nn.CrossEntropyLoss(), nn.functional.cross_entropy])
def test_fit_reports_each_samples_own_loss(loss):
    data, model = samples(30), network()
    sampler = HardExamples(data.tensors[1], 0.5)
    still = torch.optim.SGD(model.parameters(), lr=0)
    train(model, DataLoader(data, 4, sampler=sampler), loss=loss, optimizer=still, epochs=1)
    noted = sampler.state_dict()["losses"]
    expected = nn.functional.cross_entropy(model(data.tensors[0]), data.tensors[1], reduction="none")
    assert noted.isfinite().sum() == 15
    assert torch.allclose(noted[noted.isfinite()], expected[noted.isfinite()].float())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: HardExamples([]), "one label for each sample"),
        (lambda: HardExamples(LABELS, 25), "fraction must be above 0 and at most 1"),
        (lambda: HardExamples(LABELS, ageing=0), "ageing must be above 0"),
        (lambda: HardExamples(LABELS).update([0, 1], 0.5), 'reduction="none"'),
        (
            lambda: train(network(), DataLoader(samples(9), sampler=HardExamples(LABELS))),
            "100 labels.* 9 samples",
        ),
    ],
)
def test_a_wrong_call_names_its_cause(call, message):
    with pytest.raises(RunnerError, match=message):
        call()
