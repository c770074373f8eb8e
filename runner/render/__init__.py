"""Turns the model's data into files."""
