"""One metric of a study as a chart: each group's mean with its band, or each run's own curve."""

from collections.abc import Iterator, Mapping

from runner.basics.errors import RunnerError
from runner.basics.quoting import some_of
from runner.model.metrics import Metric
from runner.model.study.groups import Group, Study
from runner.render.charts.chart import Chart, Line
from runner.render.charts.mean_line import mean_line

_MOST_POINTS = 2000


def chart_of(study: Study, name: str, metrics: Mapping[str, Metric]) -> tuple[Chart, list[str]]:
    """`metrics` are by the run's id. Also gives remarks on what the chart leaves out, for its caption."""
    if all(each.count < 2 for each in metrics.values()):
        raise RunnerError(
            f"{name} has only one value in each run, so it has no curve: write a table, or choose another --metric"
        )
    if len(axes := list(dict.fromkeys(each.axis for each in metrics.values()))) > 1:
        raise RunnerError(
            f"the runs count {name} by different x axes, {some_of(axes)}: compare runs of one kind"
        )
    remarks: list[str] = []
    lines = [
        line for colour, group in enumerate(study.groups) for line in _lines(group, metrics, colour, remarks)
    ]
    if any(line.band for line in lines):
        remarks.insert(0, "Each band is the mean ± the sample standard deviation.")
    if lacking := [group.label for group in study.groups if not any(run.id in metrics for run in group.runs)]:
        remarks.append(f"There is no {name} for {some_of(lacking)}.")
    return Chart(key=name, title=name, lines=tuple(lines), axis=axes[0]), remarks


def _lines(group: Group, metrics: Mapping[str, Metric], colour: int, remarks: list[str]) -> Iterator[Line]:
    curves = [metrics[run.id].points for run in group.counted if run.id in metrics]
    reasons = {**group.left_out, "without it": len(group.counted) - len(curves)}
    count = ", ".join(
        [f"n={len(curves)}", *(f"{number} {reason}" for reason, number in reasons.items() if number)]
    )
    # Long curves are averaged over stretches of steps first, which the extremes of thinned ones would not allow.
    if line := mean_line(f"{group.label} ({count})", [each.trend(_MOST_POINTS) for each in curves], colour):
        ends = [each.steps[-1] for each in curves]
        if min(ends) < max(ends):
            remarks.append(
                f"The mean of {group.label} ends with its shortest run, at {min(ends):.12g} of {max(ends):.12g}."
            )
        if any(len(each) > _MOST_POINTS for each in curves):
            remarks.append(
                f"The curves of {group.label} are smoothed to {_MOST_POINTS:,} points before their mean is taken."
            )
        yield line
        return
    for run in (run for run in group.runs if run.id in metrics):
        details = [run.id] * (len(group.runs) > 1) + [run.status] * (run.status != "finished")
        yield Line(
            group.label + (f" ({', '.join(details)})" if details else ""), metrics[run.id].points, colour
        )
