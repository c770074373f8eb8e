"""Decides what a report says, in which words and how much of it, as a tree of nodes that a writer draws."""
