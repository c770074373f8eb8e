"""Writes a run as one file to share. There is a module for each kind of file."""
