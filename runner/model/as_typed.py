"""A swept value shown as it was typed: `1.10` may name a file, and `1.1` is then another one."""

from dataclasses import replace
from typing import Any

from runner.journal.events.sweep import SweepPlan


class TypedNumber(float):
    """A number that prints as the text it was read from."""

    text: str

    def __repr__(self) -> str:
        return self.text


def as_typed(value: Any, text: str | None) -> Any:
    """Something that prints as `text`, and is still a number if the value is one."""
    if text is None or isinstance(value, str) or str(value) == text:
        return value
    if type(value) not in (int, float):
        return text
    number = TypedNumber(value)
    number.text = text
    return number


def plan_as_typed(plan: SweepPlan) -> SweepPlan:
    # By their `repr`, since 1 and True are equal.
    texts = {
        (name, repr(value)): text
        for name, values in plan.grid.items()
        for value, text in zip(values, plan.texts.get(name, ()), strict=False)
    }

    def shown(name: str, value: Any) -> Any:
        return as_typed(value, texts.get((name, repr(value))))

    return replace(
        plan,
        grid={name: tuple(shown(name, value) for value in values) for name, values in plan.grid.items()},
        points=tuple({name: shown(name, value) for name, value in point.items()} for point in plan.points),
    )
