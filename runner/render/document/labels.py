"""A run's tags and comment, and the command that changes them."""

from collections.abc import Iterator

from runner.render.document.limits import MENTION, SENTENCE
from runner.render.document.nodes import Box, Details, Node, Paragraph, Phrases, Printout, Styled
from runner.render.document.scope import PageScope
from runner.render.document.words import code, hint, left_out
from runner.render.formats import command, shorten


def labels(scope: PageScope) -> Iterator[Node]:
    run, most = scope.run, scope.detail.rows
    shown: list[Node] = []
    if run.comment:
        shown.append(Paragraph(shorten(run.comment, SENTENCE), "comment"))
    if run.tags:
        tags = Phrases([Styled(shorten(tag, MENTION), "tag") for tag in run.tags[:most]])
        shown += [Paragraph(("Tags: ", tags), "tags"), *left_out(len(run.tags) - most, "tag")]
    if shown:
        yield Box("labels", shown)


def how_to_edit(scope: PageScope) -> Iterator[Node]:
    if scope.links.offers_commands:
        edit = Printout(
            command(["runner", "edit", scope.run.id, "--tag", "TAG", "--comment", "TEXT"]), "command"
        )
        advice = hint(
            "Click the command to select it, and run it in your project's folder. It also takes ",
            *(code("--name NAME"), ", ", code("--untag TAG"), " and ", code("--reports DIR"), "."),
        )
        yield Details("Edit the name, tags or comment", [edit, advice])
