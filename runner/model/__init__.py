"""Turns a run's journal into plain data. All of it is a function of the run's folder."""
