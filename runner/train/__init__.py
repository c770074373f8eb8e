"""Training loops that write their own report: `minimize` for full batches, and `fit` for epochs."""

from runner.train.descent import (
    LBFGS,
    Backtracking,
    Clamp,
    DescentResult,
    Direction,
    FailedStep,
    FixedStep,
    GradientDescent,
    MaxStep,
    Momentum,
    Monitor,
    Point,
    Search,
    SearchPath,
    Step,
    Trial,
    Wolfe,
    maximize,
    minimize,
)
from runner.train.epochs.evaluation import Evaluation
from runner.train.epochs.fitting import fit
from runner.train.epochs.hard_examples import HardExamples
from runner.train.epochs.stopping import FitResult
from runner.train.tabular.dataset import CsvDataset

__all__ = [
    "LBFGS",
    "Backtracking",
    "Clamp",
    "CsvDataset",
    "DescentResult",
    "Direction",
    "Evaluation",
    "FailedStep",
    "FitResult",
    "FixedStep",
    "GradientDescent",
    "HardExamples",
    "MaxStep",
    "Momentum",
    "Monitor",
    "Point",
    "Search",
    "SearchPath",
    "Step",
    "Trial",
    "Wolfe",
    "fit",
    "maximize",
    "minimize",
]
