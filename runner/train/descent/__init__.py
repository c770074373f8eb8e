"""Full-batch optimisation: a direction says which way to go, a search how far, and a region where not."""

from runner.train.descent.api import maximize, minimize
from runner.train.descent.backtracking import Backtracking
from runner.train.descent.direction import Direction, GradientDescent, Momentum
from runner.train.descent.lbfgs import LBFGS
from runner.train.descent.monitor import DescentResult, FailedStep, Monitor, Step
from runner.train.descent.path import SearchPath, Trial
from runner.train.descent.problem import Point
from runner.train.descent.region import Clamp, MaxStep
from runner.train.descent.search import FixedStep, Search
from runner.train.descent.wolfe import Wolfe

__all__ = [
    "LBFGS",
    "Backtracking",
    "Clamp",
    "DescentResult",
    "Direction",
    "FailedStep",
    "FixedStep",
    "GradientDescent",
    "MaxStep",
    "Momentum",
    "Monitor",
    "Point",
    "Search",
    "SearchPath",
    "Step",
    "Trial",
    "Wolfe",
    "maximize",
    "minimize",
]
