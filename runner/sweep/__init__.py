"""Runs a script many times, here or on a cluster. Each trial is an ordinary `runner run`."""
