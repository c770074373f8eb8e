"""The kinds of event in a journal.

These classes are the stored format: a field may be added with a default, and never renamed or removed.

A `str` may hold the user's text, so secrets are masked in it. Text that a reader compares or follows, such as
a status, a key or the path of an asset, is `Verbatim`, and is stored unchanged even if a password equals it.
"""
