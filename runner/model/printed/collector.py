"""Turns a run's output into metrics."""

from collections import defaultdict

from runner.model.metrics import Metric, stem
from runner.model.printed import naming
from runner.model.printed.lines import LineSplitter
from runner.model.printed.repeats import Logged
from runner.model.printed.sorter import Sorter
from runner.model.printed.tables import NumberTable
from runner.model.printed.traces import Trace, traces


class PrintedCollector:
    """With `bounded`, for a live report, long curves are thinned as they grow.

    Each stage's results are kept, so that `metrics` works again only on the tables that have new lines.
    """

    def __init__(self, *, bounded: bool) -> None:
        self._bounded = bounded
        self._sorter = Sorter(bounded=bounded)
        self._streams: dict[int, LineSplitter] = defaultdict(LineSplitter)
        self._attempt = 1
        self._logged = Logged()
        self._traces: dict[NumberTable, tuple[int, list[Trace]]] = {}
        self._selected: dict[tuple[Trace, ...], list[Trace]] = {}
        self._metrics: dict[tuple[str, Trace], Metric] = {}

    def feed(self, text: str, stream: int, seconds: float, attempt: int) -> None:
        """Take the next piece of raw output, which may end anywhere."""
        if attempt != self._attempt:
            for splitter in self._streams.values():
                self._sorter.add(splitter.unfinished(), splitter.seconds, self._attempt)
            self._streams.clear()
            self._attempt = attempt
        self._sorter.add(self._streams[stream].feed(text, seconds), seconds, attempt)

    def metrics(self, logged: dict[str, Metric]) -> dict[str, Metric]:
        """The printed metrics that `logged` doesn't already have."""
        self._sorter.settle()
        # A script that starts each line with `\r` never ends its last one. A live report waits for the rest.
        unfinished = (
            [] if self._bounded else [line for each in self._streams.values() for line in each.unfinished()]
        )
        tried = [table for table in map(self._sorter.try_out, unfinished) if table is not None]
        try:
            found = [each for each in self._select() if not self._logged.has(each, logged)]
            self._metrics = {
                key: self._metrics.get(key) or naming.to_metric(*key)
                for key in naming.name_all(found, logged).items()
            }
        finally:
            for table in tried:
                self._sorter.take_back(table)
                self._traces.pop(table, None)
        return {metric.name: metric for metric in self._metrics.values()}

    def _select(self) -> list[Trace]:
        known, self._traces = self._traces, {}
        namesakes: dict[tuple[tuple[str, ...], str], list[Trace]] = defaultdict(list)
        for table in self._sorter.tables.values():
            is_known = table in known and known[table][0] == table.count
            self._traces[table] = known[table] if is_known else (table.count, traces(table))
            for trace in self._traces[table][1]:
                namesakes[stem(trace.name), trace.part].append(trace)
        self._selected = {
            group: self._selected[group] if group in self._selected else naming.select(group)
            for group in map(tuple, namesakes.values())
        }
        order = {table.shape: index for index, table in enumerate(self._traces)}
        found = (trace for selected in self._selected.values() for trace in selected)
        return sorted(found, key=lambda trace: (order[trace.shape], trace.place))
