"""Sizes and lengths of time in words, for the sentences that the supervisor records."""


def size(count: float) -> str:
    for unit in ("bytes", "kB", "MB", "GB"):
        if count < 999.5:
            return f"{count:.3g} {unit}"
        count /= 1000
    return f"{count:.3g} TB"


def duration(seconds: float) -> str:
    unit, length = ("hour", 3600) if seconds >= 7200 else ("minute", 60) if seconds >= 120 else ("second", 1)
    number = f"{round(seconds / length, 1 if seconds >= 1 else 3):g}"
    return f"{number} {unit}{'' if number == '1' else 's'}"
