"""Reads a config file's values and masks its text, without running any of the script's code."""

import json
import re
import sys
import tomllib
from collections.abc import Iterator
from itertools import islice
from typing import Any

from runner.masking.masker import Masker
from runner.masking.secrets import MASK, is_secret, is_telling

MOST_VALUES = 500
_DEEPEST = 16


def parse(text: str, suffix: str) -> object:
    """None for text that isn't valid, and for YAML if the script hasn't imported PyYAML."""
    yaml = sys.modules.get("yaml")
    try:
        if suffix == ".json":
            return json.loads(text)
        if suffix == ".toml":
            return tomllib.loads(text)
        return yaml and yaml.load(text, _loader(yaml))
    except (ValueError, RecursionError, getattr(yaml, "YAMLError", ValueError)):
        return None


def _loader(yaml: Any) -> type:
    """Has none of the tags that the script has added. A value with such a tag is taken as it is written."""

    def untagged(loader: Any, node: Any) -> Any:
        if node.id == "scalar":
            return f"{node.tag} {node.value}"
        return loader.construct_mapping(node) if node.id == "mapping" else loader.construct_sequence(node)

    safe = yaml.constructor.SafeConstructor.yaml_constructors
    standard = {tag: make for tag, make in safe.items() if make.__module__ == "yaml.constructor"}
    tables = {"yaml_constructors": {**standard, None: untagged}, "yaml_multi_constructors": {}}
    return type("Loader", (getattr(yaml, "CSafeLoader", yaml.SafeLoader),), tables)


def fault(values: object, suffix: str) -> str:
    """Why what `parse` gave can't be parameters."""
    if values is not None:
        return (
            f"it has over {MOST_VALUES} values" if isinstance(values, dict) else "it isn't a mapping of names"
        )
    if suffix in (".json", ".toml"):
        return f"it isn't valid {suffix[1:].upper()}"
    return "it isn't one valid YAML mapping" if "yaml" in sys.modules else "the script hasn't imported PyYAML"


def is_small(values: object) -> bool:
    """YAML's aliases can make a short text endless."""
    return next(islice(_leaves(values), MOST_VALUES, None), None) is None


def masked(text: str, values: object, masker: Masker) -> tuple[str, Any]:
    """The text and its values. The values tell of secrets in spellings that a search of the text would miss."""
    leaves = islice(_leaves(values), 100 * MOST_VALUES)
    secrets = {str(value) for names, value in leaves if _is_secret(names, value)}
    masker.learn(secrets)
    lines = {line.strip() for secret in secrets for line in secret.splitlines()} - {""}
    for line in sorted(lines, key=len, reverse=True):
        spellings = "|".join(map(re.escape, (line, json.dumps(line)[1:-1], line.replace("'", "''"))))
        text = re.sub(rf"(?<![\w.-])(?:{spellings})(?![\w.-]|[\"']?[ \t]*[:=])", MASK, text)
    return masker.source(text, settings=True), _masked_values(values) if is_small(values) else None


def _is_secret(names: tuple[str, ...], value: object) -> bool:
    """Also whatever is filed under a name such as `credentials`."""
    name = next(filter(is_telling, names), names[-1] if names else "")
    return is_secret(name, str(value) if isinstance(value, float) else value, environment=name.isupper())


def _masked_values(value: object, names: tuple[str, ...] = ()) -> Any:
    if isinstance(value, dict):
        return {name: _masked_values(item, (*names, str(name))) for name, item in value.items()}
    if isinstance(value, list):
        return [_masked_values(item, names) for item in value]
    return MASK if _is_secret(names, value) else value


def _leaves(
    value: object, names: tuple[str, ...] = (), depth: int = 0
) -> Iterator[tuple[tuple[str, ...], object]]:
    if not isinstance(value, dict | list) or not value:
        yield names, value
    elif depth >= _DEEPEST:
        yield from [(names, None)] * (MOST_VALUES + 1)
    elif isinstance(value, dict):
        for name, item in value.items():
            yield from _leaves(item, (*names, str(name)), depth + 1)
    else:
        for item in value:
            yield from _leaves(item, names, depth + 1)
