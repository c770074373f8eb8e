import io

import numpy as np
import psutil
import pytest
import torch
from sklearn.metrics import accuracy_score, confusion_matrix, precision_recall_fscore_support

import runner
from runner import RunnerError
from runner.train import Evaluation


def figures(evaluation):
    return evaluation.accuracy, evaluation.precision, evaluation.recall, evaluation.f1


@pytest.fixture
def shown(monkeypatch):
    items = {}
    monkeypatch.setattr(runner, "text", lambda text: items.update(text=text))
    monkeypatch.setattr(runner, "show", lambda value, caption: items.update({caption: value}))
    return items


@pytest.mark.filterwarnings("ignore:The number of unique classes")
@pytest.mark.parametrize(("classes", "rows"), [(2, 50), (7, 9), (40, 60), (3000, 500)])
def test_the_figures_equal_scikit_learns_however_they_were_gathered(classes, rows):
    random = np.random.default_rng(classes)
    labels, scores = random.integers(classes, size=rows), random.random((rows, classes))
    scores[np.arange(rows), labels] += random.random(rows) < 0.5
    predictions = scores.argmax(1)
    first, second = Evaluation(classes), Evaluation(classes)
    first.update(torch.tensor(scores[:3], requires_grad=True), torch.tensor(labels[:3]))
    first.update(scores[3:5], labels[3:5])
    second.update(predictions[5:].tolist(), labels[5:].tolist())
    macro = precision_recall_fscore_support(labels, predictions, average="macro", zero_division=0)[:3]
    assert figures(first.merge(second)) == pytest.approx((accuracy_score(labels, predictions), *macro))
    assert (first.samples, second.samples) == (rows, rows - 5)


def test_scores_for_each_pixel():
    evaluation = Evaluation(3)
    labels = torch.tensor([[[0, 1], [2, 2]]])
    evaluation.update(torch.eye(3)[labels.clamp(max=1)].permute(0, 3, 1, 2), labels)
    assert (evaluation.samples, evaluation.accuracy) == (4, 0.5)


def test_nothing_counted_gives_zeros(shown):
    evaluation = Evaluation(3)
    evaluation.update([], [])
    evaluation.show()
    assert figures(evaluation) == (0, 0, 0, 0)
    assert list(shown) == ["text"]


def test_many_classes_take_little_memory():
    """Stacked, these scores would take 490 MB."""
    evaluation, process = Evaluation(24_501), psutil.Process()
    before = process.memory_info().rss
    for start in range(0, 5000, 50):
        evaluation.update(torch.ones(50, 24_501), torch.arange(start, start + 50))
    assert evaluation.samples == 5000
    assert process.memory_info().rss - before < 100e6


def test_the_report_counts_the_missing_lists_the_worst_and_draws_the_confusion(shown):
    labels, predictions = [0, 0, 0, 1, 1, 2, 4], [0, 0, 1, 1, 1, 0, 4]
    evaluation = Evaluation(["ant", "bee", "$\\cat$", "dog", "eel"])
    evaluation.update(predictions, labels)
    evaluation.show()
    assert "Classes: 5. Never predicted: 2. Absent from the labels: 1." in shown["text"]
    worst = [(row["class"], row["samples"], row["F1"]) for row in shown["Worst classes, by F1"]]
    assert worst == [("$\\cat$", 1, "0.0%"), ("ant", 3, "66.7%"), ("bee", 2, "80.0%")]
    figure = shown["Confusion matrix"]
    figure.savefig(io.BytesIO())  # It would raise if the name were read as maths.
    expected = confusion_matrix(labels, predictions, labels=range(5), normalize="true")
    assert np.allclose(figure.axes[0].images[0].get_array(), expected)


@pytest.mark.parametrize(("classes", "drawn"), [(50, True), (51, False)])
def test_the_matrix_is_drawn_for_up_to_50_classes(shown, classes, drawn):
    evaluation = Evaluation(classes)
    evaluation.update(torch.arange(classes).roll(1), torch.arange(classes))
    evaluation.show()
    assert ("Confusion matrix" in shown) == drawn
    assert len(shown["Worst classes, by F1"]) == 10


@pytest.mark.parametrize(
    ("given", "labels", "message"),
    [
        ([0, 1], [0, 3], "the label 3 isn't a class: classes are numbered from 0 to 2"),
        ([0, -1], [0, 1], "the prediction -1 isn't a class"),
        ([0.25, 1], [0, 1], "the prediction 0.25 isn't a class"),
        ([[1, 0], [0, 1]], [0, 1], r"shape \(2, 2\) is neither predictions nor scores of 3 classes"),
        ([0, 1, 2], [0, 1], r"labels of shape \(2,\)"),
    ],
)
def test_a_bad_batch_is_named_and_not_counted(given, labels, message):
    evaluation = Evaluation(3)
    with pytest.raises(RunnerError, match=message):
        evaluation.update(given, labels)
    assert evaluation.samples == 0


def test_only_the_same_classes_merge():
    with pytest.raises(RunnerError, match="of 4 classes can't be merged into one of 3"):
        Evaluation(3).merge(Evaluation(4))
