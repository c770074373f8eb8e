"""Reads a script and compiles it once, whole, under its own name and line numbers."""

import ast
import os
import warnings
from dataclasses import dataclass, replace
from importlib.util import decode_source
from pathlib import Path

from runner.journal.errors import RunnerError
from runner.journal.events.blocks import Outline, Section
from runner.journal.paths import Project
from runner.script.launch import Launch
from runner.script.locate import module_file
from runner.script.source import Source
from runner.script.split import Splitter, whole

LARGEST_SCRIPT = 5_000_000


@dataclass(frozen=True, kw_only=True)
class Target:
    """What to run: a script's path as it was typed, or a module's name. `settings` are those of `--set`."""

    name: str
    is_module: bool = False
    split: bool = True
    settings: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Prepared:
    """`content` is the file as it was read, and `file` its short name."""

    name: str
    project: Project
    file: str
    content: bytes
    outline: Outline
    launch: Launch


def prepare(target: Target) -> Prepared:
    # Python makes the path absolute but doesn't normalise it.
    path = module_file(target.name) if target.is_module else os.path.join(os.getcwd(), target.name)
    content = _read(path, target.name)
    project = Project.around(path)
    file = project.shorten(path)
    launch = Launch(
        file=path, module=target.name if target.is_module else None, code=None, parents={}, explicit={}
    )
    try:
        outline, launch = _compile(content, file, launch, target)
    except (SyntaxError, ValueError, RecursionError):
        text = content.decode("utf-8-sig", "replace").replace("\r\n", "\n").rstrip()
        outline = Outline(
            sections=(Section(key="b1", title=Path(path).name, file=file, line=1, source=text),)
        )
        launch = replace(launch, parents={"b1": None})
    name = target.name if target.is_module else Path(path).stem
    return Prepared(name=name, project=project, file=file, content=content, outline=outline, launch=launch)


def _read(path: str, name: str) -> bytes:
    try:
        with open(path, "rb") as file:
            content = file.read(LARGEST_SCRIPT + 1)
    except OSError as error:
        raise RunnerError(f"can't open the script {name}: {error.strerror}") from error
    if len(content) > LARGEST_SCRIPT:
        raise RunnerError(f"{name} is over the limit of 5 MB for a script")
    return content


def _compile(content: bytes, file: str, launch: Launch, target: Target) -> tuple[Outline, Launch]:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        source = Source(decode_source(content), ast.parse(content, launch.file))
        splitter = Splitter(source, file)
        outline = splitter.split() if target.split else whole(source, file, Path(file).name)
        code = compile(source.tree, launch.file, "exec", dont_inherit=True)
    return outline, replace(
        launch,
        code=code,
        parents={section.key: section.parent for section in outline.sections},
        explicit={
            section.key: (section.line, section.line + section.source.count("\n"))
            for section in outline.sections
            if section.key in splitter.explicit
        },
        warnings=tuple(
            (each.category.__name__, str(each.message), each.lineno)
            for each in caught
            if each.filename == launch.file
        ),
    )
