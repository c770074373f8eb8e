"""What the words before a number say about it."""

import re
from enum import Enum, auto
from functools import lru_cache

from runner.model.metrics import Metric, words
from runner.model.points import Points


class Role(Enum):
    EPOCH = auto()  # May count the outer loop.
    STEP = auto()  # May count an inner loop, or the only one.
    GROUP = auto()  # Tells which of several things the line is about.
    BARE = auto()  # Has no name.
    VALUE = auto()
    IGNORED = auto()


def _any_of(pattern: str) -> re.Pattern[str]:
    return re.compile(f"(?:{pattern})")


_EPOCH = _any_of(r"epochs?|ep|epo|rounds?|episodes?|generations?|cycle|sweep")
_STEP = _any_of(r"(time)?steps?|iter(ation)?s?|itr?|batch(es)?|minibatch|updates?|frames|nit|gen|iterate")
_GROUP = _any_of(
    r"fold|trial|seed|run|restart|split|cv|class|label|layer|block|head|rank|gpu|device|worker|client|agent"
    r"|env|task|model|stage|phase|level"
)
_IGNORED = _any_of(r"eta|remaining|remain|left|pid|port|line|id|version|patience|progress|v num|rss|errno")
_NOT_A_COUNT = _any_of(r"best|max|min|per|avg|mean|average|warmup|last|since|skipped|ms|s|sec|time")
_SCORE = _any_of(
    r"correct|solved|wins?|success|rew|rewards|ret|fitness|inertia|objective|obj|logloss|mlogloss|merror|kld?"
    r"|ce|bce|xent|prec|(acc|map|ap|prec|err)\d+|ndcg|mrr|errs|deviance"
)
_SETTING = _any_of(
    r"weights?|scale|coef|coeff|lambda|alpha|beta|gamma|target|threshold|thresh|tol|tolerance|margin|decay|fn"
    r"|factor|smoothing|every|interval|freq|size|dim|n|num|k|clip|type|code|status"
    r"|count|patience|limit|goal|bits|mixed"
)
_SETTINGS = _any_of(r"settings?|(hyper)?param(eter)?s|config|args|arguments|options")
_RATE = _any_of(r"wps|ups|ips|tps|wpb|bsz|took|dur|t?flops")
_SPLIT = _any_of(r"train(ing)?|val|valid|validation|dev|eval|evaluation|test(ing)?|holdout")
_LINK = _any_of(r"at|after|on|in|for|of|over|the|with|and|is|was|are|to|from|by|a|an")


@lru_cache(2**12)
def role(label: str) -> Role:
    found = words(label)
    if not found:
        return Role.BARE
    if len(found) > 1 and found[-1] in ("idx", "index", "no", "num", "number", "id") and found[-2] != "v":
        found = found[:-1]
    last = found[-1]
    if _IGNORED.fullmatch(last) or _IGNORED.fullmatch(" ".join(found)) or "remaining" in found:
        return Role.IGNORED
    is_rate = "/" in label and not re.match(r"(time|train|charts)/", label)
    # Lightning calls its values `loss_step` and `loss_epoch`.
    is_value = is_rate or (is_score(label) and " " not in label)
    for kind, pattern in ((Role.EPOCH, _EPOCH), (Role.STEP, _STEP), (Role.GROUP, _GROUP)):
        if pattern.fullmatch(last) and not is_value:
            if len(found) > 1 and _NOT_A_COUNT.fullmatch(found[-2]) and "/" not in label:
                return Role.VALUE if "per" in found else Role.IGNORED
            return kind
    return Role.VALUE


def is_sequence(label: str) -> bool:
    """Whether it names things that, with one line each, come in an order worth drawing."""
    return words(label)[-1:] in (("fold",), ("trial",))


def counts(label: str) -> bool:
    return role(label) in (Role.EPOCH, Role.STEP)


@lru_cache(2**12)
def is_score(label: str) -> bool:
    """Whether it is named like a loss or a score."""
    metric = _named(label)
    if metric.is_minor or is_setting(label):
        return False
    return metric.direction is not None or any(map(_SCORE.fullmatch, words(label)))


def is_minor(label: str) -> bool:
    return _named(label).is_minor or any(map(_RATE.fullmatch, words(label)))


def is_setting(text: str) -> bool:
    return any(map(_SETTING.fullmatch, words(text)))


def introduces_settings(heading: str) -> bool:
    return any(map(_SETTINGS.fullmatch, words(heading)))


def is_link(word: str) -> bool:
    """Whether it only joins the words of a sentence. A capital `A` is a name."""
    return word != "A" and bool(_LINK.fullmatch(word.lower()))


def split_words(text: str) -> list[str]:
    """Those that say which data a value is of."""
    return [word for word in re.findall(r"[A-Za-z]+", text) if _SPLIT.fullmatch(word.lower())]


def _named(label: str) -> Metric:
    return Metric(name=label, origin="printed", points=Points(), count=0)
