"""Which names mark their values as secret, and where such values are found."""

import re
from collections.abc import Iterator, Mapping, Sequence

MASK = "[masked]"

URL_CREDENTIALS = r"(?<=://)(?!git@|\[masked\])[^\s/?#'\"<>{}]{1,512}(?=@)"

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_ALWAYS = re.compile(
    r".*(password|passwd|passphrase|apikey)s?|secrets?|credentials?|authorization|(auth|access|api|hf)token"
)
_ABOUT_A_SECRET = re.compile(r"file|path|dir|name|url|length|len|size|type|env|var|prompt|bits")
_KEY_OWNERS = re.compile(
    r"api|access|account|app|auth|aws|azure|client|encryption|licen[cs]e|master|private|service|signing"
    r"|ssh|subscription|anthropic|comet|hf|kaggle|neptune|openai|wandb"
)
_TEXT_TOKENS = re.compile(
    r"add|audio|blank|bos|class|cls|end|eod|eos|eot|first|image|last|mask|max|min|next|num|pad|padding|per"
    r"|placeholder|prefix|sep|sos|special|start|stop|think|unk|unknown|video"
)
_PASS_OWNERS = re.compile(r"admin|database|db|ftp|mail|mysql|pg|postgres|proxy|redis|smtp|user")
_NO_SECRET = re.compile(r"<.*>|\[.*\]|\$\{.*\}|true|false|none|null|(bearer|basic) *|", re.IGNORECASE)
_QUOTED = r"""[rRbBuU]?(?P<quote>["'])(?P<value>(?:(?!(?P=quote))[^\\\n]|\\.){1,4096})(?P=quote)"""
# NAME = "value", NAME: str = "value", "name": "value", environ["NAME"] = "value", get("NAME", "value")
_LITERAL = re.compile(
    r"""(?<![\w-])(?P<name>[\w-]{3,80})(?:["']?\]?(?::[ \w|\[\]]{1,30})?[ \t]*=[ \t]*|["']?:[ \t]*)"""
    + _QUOTED
)
_DEFAULT = re.compile(
    r"""(?:add_argument|option|getenv|environ\.get|environ\.setdefault)\(\s*(?:["']-\w["'],\s*)?"""
    r"""["'](?P<name>[\w-]{3,80})["'],\s*(?:[^()]{0,200}?\bdefault\s*=\s*)?(?!["']-)""" + _QUOTED
)
# A line of a .env, shell or YAML file, perhaps in a diff.
_SETTING = re.compile(
    r"""^[-+ ]?[ \t]*(?:export )?(?P<name>[\w.-]{3,80})"""
    # With spaces around `=` it may be Python, where the value is a name, and seldom has a digit.
    r"""(?:=|: +| += +(?=\S*\d))(?P<value>[^\s"'(\[{$,]+)(?:[ \t]+[#;].*|[ \t]*\r?)$""",
    re.M,
)
_WORD_OF_TEXT = re.compile(r"""token["']: *["'][A-Za-z][a-z]{0,15}["']""")  # {"token": "training", "tag": …}
_HINT = re.compile(r"key|token|pass|pwd|secret|credential|authorization", re.IGNORECASE)


def is_secret(name: str, value: object = "?", *, environment: bool = False) -> bool:
    """`HF_TOKEN`, `--password` and `apiKey` are secret; `max_tokens`, `pad_token` and `sort_key` are not."""
    if isinstance(value, bool) or not isinstance(value, str | int) or _NO_SECRET.fullmatch(str(value)):
        return False
    words = [word.lower() for word in _WORD.findall(name)]
    if not words or _ABOUT_A_SECRET.fullmatch(words[-1]):
        return False
    before = words[-2] if len(words) > 1 else ""
    if any(_ALWAYS.fullmatch(word) for word in words):
        return True
    if words[-1] == "token":
        return not _TEXT_TOKENS.fullmatch(before)
    if words[-1] == "key":
        return environment or bool(_KEY_OWNERS.fullmatch(before))
    if words[-1] == "keys":
        return bool(_KEY_OWNERS.fullmatch(before))
    return words[-1] in ("pass", "pwd") and bool(_PASS_OWNERS.fullmatch(before))


def in_urls(text: str) -> Iterator[str]:
    """The password in each URL, or its user if that is all there is, as with a token."""
    for credentials in re.findall(URL_CREDENTIALS, text):
        yield credentials.partition(":")[2] or credentials


def in_environment(environment: Mapping[str, str]) -> Iterator[str]:
    for name, value in environment.items():
        # A variable such as GOOGLE_APPLICATION_CREDENTIALS holds the path of a secret, not a secret.
        is_path = value.startswith("/") and "." in value
        if is_secret(name, value, environment=True) and not is_path:
            yield value
        yield from in_urls(value)


def in_arguments(arguments: Sequence[str]) -> Iterator[tuple[int, str]]:
    """The index and secret part of each argument like `--token VALUE`, `--token=VALUE` or `token=VALUE`."""
    for index, argument in enumerate(arguments):
        name, equals, value = argument.removeprefix("--set=").partition("=")
        flag = arguments[index - 1] if index else ""
        if flag.startswith("-") and "=" not in flag and argument[:2] != "--" and is_secret(flag, argument):
            yield index, argument
        elif equals and is_secret(name, value):
            yield index, value.strip("'\"")


def in_source(text: str, *, settings: bool = False) -> list[tuple[int, int]]:
    """Where code gives a secret name a literal value. With `settings`, unquoted values count too."""
    if not _HINT.search(text):
        return []
    patterns = (_LITERAL, _DEFAULT, _SETTING) if settings else (_LITERAL, _DEFAULT)
    matches = (match for pattern in patterns for match in pattern.finditer(text))
    return sorted({match.span("value") for match in matches if _is_secret_match(match)})


def _is_secret_match(match: re.Match[str]) -> bool:
    if _WORD_OF_TEXT.fullmatch(match[0]):
        return False
    is_variable = match.re is _SETTING and match["name"].isupper()
    return is_secret(match["name"], match["value"], environment=is_variable)
