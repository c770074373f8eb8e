"""Turns a run's output into metrics."""

from collections import defaultdict
from collections.abc import Iterable

from runner.model.metrics import Metric, stem
from runner.model.printed import naming
from runner.model.printed.candidates import Candidate, Outcome, candidates
from runner.model.printed.line_reader import LineReader
from runner.model.printed.lines import LineSplitter
from runner.model.printed.number_table import NumberTable, Rejection
from runner.model.printed.repeats import Logged


class PrintedCollector:
    """With `bounded`, for a live report, long curves are thinned. Without it, `metrics` ends the output.

    Each stage's results are kept, so that `metrics` works again only on the tables that have new lines.
    """

    def __init__(self, *, bounded: bool) -> None:
        self._bounded = bounded
        self._reader = LineReader(bounded=bounded)
        self._streams: dict[int, LineSplitter] = defaultdict(LineSplitter)
        self._attempt = 1
        self._logged = Logged()
        self._found: dict[NumberTable, tuple[int, list[Outcome]]] = {}
        self._selected: dict[tuple[Candidate, ...], list[Outcome]] = {}
        self._metrics: dict[tuple[str, Candidate], Metric] = {}
        self.rejections: list[Rejection] = []

    def feed(self, text: str, stream: int, seconds: float, attempt: int) -> None:
        """Take the next piece of raw output, which may end anywhere."""
        if attempt != self._attempt:
            self._end_lines()
            self._attempt = attempt
        self._reader.add(self._streams[stream].feed(text, seconds), seconds, attempt)

    def metrics(self, logged: dict[str, Metric]) -> dict[str, Metric]:
        """The printed metrics that `logged` doesn't already have. `rejections` then says why there are no more."""
        if not self._bounded:
            self._end_lines()
        self._reader.settle()
        self.rejections = list(self._reader.rejections.values())
        found = self._kept(self._logged.judge(each, logged) for each in self._select())
        self._metrics = {
            key: self._metrics.get(key) or naming.to_metric(*key)
            for key in naming.name_all(found, logged).items()
        }
        return {metric.name: metric for metric in self._metrics.values()}

    def _end_lines(self) -> None:
        """A script that starts each line with `\\r` never ends its last one."""
        for splitter in self._streams.values():
            self._reader.add(splitter.unfinished(), splitter.seconds, self._attempt)
        self._streams.clear()

    def _kept(self, outcomes: Iterable[Outcome]) -> list[Candidate]:
        outcomes = list(outcomes)
        self.rejections += [each for each in outcomes if isinstance(each, Rejection)]
        return [each for each in outcomes if isinstance(each, Candidate)]

    def _select(self) -> list[Candidate]:
        known, self._found = self._found, {}
        namesakes: dict[tuple[tuple[str, ...], str], list[Candidate]] = defaultdict(list)
        for table in self._reader.tables.values():
            is_known = table in known and known[table][0] == table.count
            self._found[table] = known[table] if is_known else (table.count, list(candidates(table)))
            for each in self._kept(self._found[table][1]):
                namesakes[stem(each.name), each.part].append(each)
        groups = map(tuple, namesakes.values())
        self._selected = {group: self._selected.get(group) or list(naming.select(group)) for group in groups}
        order = {table.format: index for index, table in enumerate(self._found)}
        found = self._kept(each for selected in self._selected.values() for each in selected)
        return sorted(found, key=lambda each: (order[each.format], each.place))
