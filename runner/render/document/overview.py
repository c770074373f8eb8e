"""What the first screen says about how a run went."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence

from runner.model.blocks import Block
from runner.model.failures import Failure
from runner.model.run import Finding, Run
from runner.render.document import stacks
from runner.render.document.limits import FINDINGS, OTHER_FAILURES, SENTENCE, TIME_SLICES
from runner.render.document.nodes import (
    Alert,
    Breakdown,
    Details,
    Hyperlink,
    Node,
    Paragraph,
    Segment,
    Styled,
    Words,
)
from runner.render.document.scope import PageScope
from runner.render.document.words import aside, code, left_out, plain, strong
from runner.render.formats import duration, plural, shorten

_SMALLEST_SHARE = 0.005
_SIGNALS = {
    "SIGSEGV": "a segmentation fault in native code",
    "SIGABRT": "an abort in native code",
    "SIGBUS": "a bus error, often from shared memory that ran out",
    "SIGILL": "an instruction that this CPU doesn't have",
    "SIGFPE": "an arithmetic fault in native code",
    "SIGINT": "Ctrl-C",
    "SIGHUP": "its terminal closed",
}


def verdict(scope: PageScope) -> Iterator[Node]:
    """What ended the run, then its findings, then where it is now."""
    run = scope.run
    fatal = [failure for failure in run.failures if failure.fatal]
    headline = fatal.pop(0) if fatal and run.status != "finished" else None
    block, words = _last_block(run, headline), _ending(run)
    if headline or words:
        parts: list[Words] = [words, f"On rank {headline.rank}." if headline and headline.rank else None]
        parts += [("It was in the block ", scope.block(block), ".")] if block else []
        parts += [Hyperlink("See the whole failure.", f"#failure-{headline.key}")] if headline else []
        spaced = [each for part in filter(None, parts) for each in (" ", part)][1:]
        tone = "warning" if run.status == "interrupted" else "error"
        yield Alert(tone, [*(_cause(headline) if headline else ()), Paragraph(spaced)], "ending")
    if fatal:
        opening = "It then failed elsewhere too, with " if headline else "The script went on after "
        links = (
            Hyperlink(each.root.summary, f"#{each.block or 'blocks'}") for each in fatal[:OTHER_FAILURES]
        )
        more = left_out(len(fatal) - OTHER_FAILURES, "failure", "runner show --json")
        yield Alert("warning", [*(Paragraph((opening, link)) for link in links), *more], "other-failures")
    yield from findings(scope)
    if block and not (headline or words):
        opening = "Now in" if run.status == "running" else "It was last in"
        yield Paragraph((Styled(opening, lost="It was last in"), " the block ", scope.block(block), "."))


def findings(scope: PageScope) -> Iterator[Node]:
    """One alert for each severity."""
    for severity, group in itertools.groupby(scope.run.findings, lambda finding: finding.severity):
        alike, most = list(group), scope.detail.rows
        nodes = _findings(alike[:FINDINGS], scope)
        if rest := _findings(alike[FINDINGS:most], scope):
            rest += left_out(len(alike) - most, "finding", "runner show --json")
            nodes.append(Details(plural(len(alike) - FINDINGS, "more finding"), rest))
        yield Alert(severity, nodes, f"{severity}s")


def notes(scope: PageScope) -> Iterator[Node]:
    every, most = scope.run.notes, scope.detail.rows
    if shown := [Paragraph(shorten(note.message, SENTENCE)) for note in every[:most]]:
        yield Alert("info", [*shown, *left_out(len(every) - most, "note", "runner show --json")], "notes")


def time_bar(scope: PageScope) -> Iterator[Node]:
    """Each block's own time, without that of the blocks inside it. Those too small to see are left out."""
    blocks = scope.run.blocks
    inner: dict[str | None, float] = defaultdict(float)
    for block in blocks:
        inner[block.parent] += block.seconds
    own = [max(0.0, block.seconds - inner[block.id]) for block in blocks]
    if len(blocks) < 2 or not (total := sum(own)):
        return
    floor = max(total * _SMALLEST_SHARE, min(sorted(own)[-TIME_SLICES:]))
    segments = [
        Segment(
            plain(scope.block(block.id)), duration(seconds), seconds / total, block.status, f"#{block.id}"
        )
        for block, seconds in zip(blocks, own, strict=True)
        if seconds >= floor
    ]
    if segments:
        yield Breakdown("where the time went", "time-bar", segments[:TIME_SLICES])


def sentence(reason: str) -> str:
    return shorten(reason[0].upper() + reason[1:].rstrip("."), SENTENCE) + "."


def _findings(some: Sequence[Finding], scope: PageScope) -> list[Node]:
    nodes: list[Node] = []
    for finding in some:
        message = shorten(finding.message, SENTENCE)
        where = finding.block and aside("in ", scope.block(finding.block))
        nodes.append(Paragraph((strong(message) if finding.severity == "error" else message, where)))
    return nodes


def _cause(failure: Failure) -> Iterator[Node]:
    yield Paragraph(strong(shorten(failure.root.summary, SENTENCE)), "cause")
    if (error := failure.own) and error.own:
        yield stacks.unfolded([error.own])
        yield from stacks.arrays(error)
    if failure.root is not failure.errors[0]:
        yield Paragraph(("It ended the run as ", code(shorten(failure.errors[0].summary, SENTENCE))))


def _ending(run: Run) -> str:
    """How a run that didn't finish came to its end, as far as no exception says so."""
    parts = [sentence(run.reason)] if run.reason else []
    if run.signal:
        meaning = f" ({_SIGNALS[run.signal]})" if run.signal in _SIGNALS else ""
        parts.append(
            f"The script {'was ended by' if run.status == 'crashed' else 'got'} {run.signal}{meaning}."
        )
    elif run.status == "failed" and run.exit_code and not any(failure.fatal for failure in run.failures):
        parts.append(f"The script exited with status {run.exit_code}.")
    return " ".join(parts)


def _last_block(run: Run, headline: Failure | None) -> str | None:
    """The id of the innermost block that is running, or in which the run came to a bad end."""
    if headline or run.status == "finished":
        return headline.block if headline else None
    started = [
        block for block in run.blocks if block.passes and block.passes[-1].status in ("running", "failed")
    ]
    last = max((block for block in run.blocks if block.depth == 0 and block.count), key=_time, default=None)
    return max(started, key=_time).id if last in started else None


def _time(block: Block) -> int:
    return block.time
