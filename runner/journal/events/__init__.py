"""The kinds of event in a journal.

These classes are the stored format: a field may be added with a default, and never renamed or removed.
"""
