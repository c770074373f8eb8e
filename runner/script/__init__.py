"""Turns a script into its blocks, and into code with a marker before each."""
