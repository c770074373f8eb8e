import pytest

from runner.script.restructured_text import to_markdown


@pytest.mark.parametrize(
    ("rest", "markdown"),
    [
        ("=====\nTitle\n=====\n\nText", "# Title\n\nText"),
        ("Part\n----\nText\n\nThe ``fit``\n^^^^^^^^^^^", "## Part\n\nText\n\n### The `fit`"),
        ("See `the\npaper <https://a.example/b_(c)>`_.", "See [the paper](https://a.example/b_%28c%29)."),
        ("See `Adam`_.\n\n.. _Adam: https://a.example", "See [Adam](https://a.example)."),
        (":class:`~a.b.C`, :func:`a.f` and :ref:`the guide <guide>`", "`C`, `a.f` and the guide"),
        ("So :math:`a_1 +\nb` holds", "So $a_1 + b$ holds"),
        (".. math::\n   :label: one\n\n   a = b\n\nText", "$$\na = b\n$$\n\nText"),
        (".. math:: a &= b \\\\\n   &= c", "$$\n\\begin{align*}\na &= b \\\\\n&= c\n\\end{align*}\n$$"),
        (".. note:: Mind\n   ``this``.\n\nText", "!!! note\n\n    Mind\n    `this`.\n\nText"),
        (".. code-block:: python\n\n    x = ``y``", "```python\nx = ``y``\n```"),
        ("Run::\n\n    make\n\nText", "Run:\n\n```text\nmake\n```\n\nText"),
        (".. _label:\n\n.. currentmodule:: a\n\n.. a comment\n   goes on\n\nText", "Text"),
        ("As [1]_ says\n\n.. [1] A book", "As [1] says\n\n[1] A book"),
        (".. topic:: References\n\n   - a\n   - b", "**References**\n\n- a\n- b"),
        ("Items:\n\n    - a\n    - b", "Items:\n\n- a\n- b"),
        ("Items:\n\n- a\n\n  more\n\n- b", "Items:\n\n- a\n\n    more\n\n- b"),
        (".. image:: /static/net.png\n   :width: 50%", "*(image: net.png)*"),
        ("== ==\na  b\n== ==", "```text\n== ==\na  b\n== ==\n```"),
    ],
)
def test_restructured_text(rest, markdown):
    assert to_markdown(rest) == markdown


def test_markdown_passes_through():
    text = "## Title\n\n[a](b), `c`_d, $x_1$ and **e**...\n\n```python\nx\n---\n```\n\n- a\n    - b"
    assert to_markdown(text) == text
