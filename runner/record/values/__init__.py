"""Turns a script's objects into stored images, tables and text."""
