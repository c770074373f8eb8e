"""Reads facts from the machine: memory, living processes, the hardware and git. Nothing here writes."""
