"""Output that comes in Jupyter's forms, by MIME type."""

from typing import Any


class MimeBundle:
    """What a magic such as `%%html` publishes or `_repr_mimebundle_` gives, as an object that can be displayed."""

    def __init__(self, data: dict[str, Any]) -> None:
        self._data = data

    def __repr__(self) -> str:
        return str(self._data.get("text/plain", ""))

    def _repr_html_(self) -> object:
        return self._data.get("text/html")

    def _repr_markdown_(self) -> object:
        return self._data.get("text/markdown") or self._data.get("text/latex")

    def _repr_svg_(self) -> object:
        return self._data.get("image/svg+xml")

    def _repr_png_(self) -> object:
        return self._data.get("image/png") or self._data.get("image/jpeg")
