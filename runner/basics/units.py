"""Numbers, sizes and lengths of time, as a sentence has them."""

import math


def number(value: float) -> str:
    """Four significant digits, but all of a whole number's."""
    if not math.isfinite(value):
        return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    if abs(value) < 1e15 and (value == int(value) or abs(value) >= 1e4):
        return f"{value:z,.0f}"
    return f"{value:.4g}"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}{'es' if noun.endswith('s') else 's'}"


def size(count: float) -> str:
    for unit in ("bytes", "kB", "MB", "GB"):
        if count < 999.5:
            return f"{count:.3g} {unit}"
        count /= 1000
    return f"{count:.3g} TB"


def short_duration(seconds: float) -> str:
    if seconds < 0.001:
        return "<1 ms"
    if seconds < 0.9995:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 59.95:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    return (
        f"{days} d {hours} h" if days else f"{hours} h {minutes} min" if hours else f"{minutes} min {rest} s"
    )


def duration(seconds: float) -> str:
    unit, length = ("hour", 3600) if seconds >= 7200 else ("minute", 60) if seconds >= 120 else ("second", 1)
    number = f"{round(seconds / length, 1 if seconds >= 1 else 3):g}"
    return f"{number} {unit}{'' if number == '1' else 's'}"
