"""Speed, measured beside peers and floors. `python -m benchmarks --help` lists the parts."""
