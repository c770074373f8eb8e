"""Writes a run's project back as it ran, and says how this machine differs."""
