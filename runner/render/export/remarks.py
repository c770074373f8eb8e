"""Sentences that several exports say about what they leave out."""

from collections.abc import Sequence

from runner.model.listing.relatives import Family
from runner.render import formats

_MOST_NAMED = 5


def some(names: Sequence[str]) -> str:
    shown = ", ".join(formats.shorten(name, 120) for name in names[:_MOST_NAMED])
    return f"{shown} and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else shown


def about_missing(family: Family) -> list[str]:
    if not family.missing:
        return []
    return [f"These runs are left out, as they aren't beside it or aren't its own: {some(family.missing)}."]
