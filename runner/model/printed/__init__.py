"""Reads curves from the lines that a script printed."""
