"""Turns a run's output into metrics."""

from collections import defaultdict

from runner.model.metrics import Metric, stem
from runner.model.printed import naming
from runner.model.printed.candidates import Candidate, candidates
from runner.model.printed.line_reader import LineReader
from runner.model.printed.lines import LineSplitter
from runner.model.printed.number_table import NumberTable
from runner.model.printed.repeats import Logged


class PrintedCollector:
    """With `bounded`, for a live report, long curves are thinned as they grow.

    Each stage's results are kept, so that `metrics` works again only on the tables that have new lines.
    """

    def __init__(self, *, bounded: bool) -> None:
        self._bounded = bounded
        self._reader = LineReader(bounded=bounded)
        self._streams: dict[int, LineSplitter] = defaultdict(LineSplitter)
        self._attempt = 1
        self._logged = Logged()
        self._candidates: dict[NumberTable, tuple[int, list[Candidate]]] = {}
        self._selected: dict[tuple[Candidate, ...], list[Candidate]] = {}
        self._metrics: dict[tuple[str, Candidate], Metric] = {}

    def feed(self, text: str, stream: int, seconds: float, attempt: int) -> None:
        """Take the next piece of raw output, which may end anywhere."""
        if attempt != self._attempt:
            for splitter in self._streams.values():
                self._reader.add(splitter.unfinished(), splitter.seconds, self._attempt)
            self._streams.clear()
            self._attempt = attempt
        self._reader.add(self._streams[stream].feed(text, seconds), seconds, attempt)

    def metrics(self, logged: dict[str, Metric]) -> dict[str, Metric]:
        """The printed metrics that `logged` doesn't already have."""
        self._reader.settle()
        # A script that starts each line with `\r` never ends its last one. A live report waits for the rest.
        unfinished = (
            [] if self._bounded else [line for each in self._streams.values() for line in each.unfinished()]
        )
        tried = [table for table in map(self._reader.try_out, unfinished) if table is not None]
        try:
            found = [each for each in self._select() if not self._logged.has(each, logged)]
            self._metrics = {
                key: self._metrics.get(key) or naming.to_metric(*key)
                for key in naming.name_all(found, logged).items()
            }
        finally:
            for table in tried:
                self._reader.take_back(table)
                self._candidates.pop(table, None)
        return {metric.name: metric for metric in self._metrics.values()}

    def _select(self) -> list[Candidate]:
        known, self._candidates = self._candidates, {}
        namesakes: dict[tuple[tuple[str, ...], str], list[Candidate]] = defaultdict(list)
        for table in self._reader.tables.values():
            is_known = table in known and known[table][0] == table.count
            self._candidates[table] = known[table] if is_known else (table.count, candidates(table))
            for candidate in self._candidates[table][1]:
                namesakes[stem(candidate.name), candidate.part].append(candidate)
        self._selected = {
            group: self._selected[group] if group in self._selected else naming.select(group)
            for group in map(tuple, namesakes.values())
        }
        order = {table.format: index for index, table in enumerate(self._candidates)}
        found = (candidate for selected in self._selected.values() for candidate in selected)
        return sorted(found, key=lambda candidate: (order[candidate.format], candidate.place))
