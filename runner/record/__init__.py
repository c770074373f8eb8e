"""What runs inside the script's process.

Our own modules and the standard library's are imported at the top of each file, never later: by then the
script's folder is on the path, and its `queue.py` or `runner.py` would be found instead.
"""
