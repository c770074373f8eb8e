"""Starts the script in its own process, and in its workers and ranks."""
