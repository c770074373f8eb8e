"""The journal's own types that the model hands on unchanged, for the packages that see only the model."""

from runner.journal.errors import RunnerError
from runner.journal.events.base import strict_number
from runner.journal.events.content import Attachment, Checkpoint, Figure, SubReport, Table, Text, Value
from runner.journal.events.failures import Frame
from runner.journal.events.run import Git, Note, Source
from runner.journal.folder import RunFolder, replacing, slug, write_atomically
from runner.journal.liveness import LOST_AFTER_SECONDS
from runner.journal.quoting import printable, spreadsheet_text
from runner.journal.units import size
from runner.journal.version import VERSION

__all__ = [
    "LOST_AFTER_SECONDS",
    "VERSION",
    "Attachment",
    "Checkpoint",
    "Figure",
    "Frame",
    "Git",
    "Note",
    "RunFolder",
    "RunnerError",
    "Source",
    "SubReport",
    "Table",
    "Text",
    "Value",
    "printable",
    "replacing",
    "size",
    "slug",
    "spreadsheet_text",
    "strict_number",
    "write_atomically",
]
