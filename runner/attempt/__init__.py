"""Writes one attempt of a run, for whichever process is in charge: supervisor, sweep or script."""
