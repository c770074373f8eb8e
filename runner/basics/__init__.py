"""What every package needs: errors, the version, units, quoting, paths and atomic files."""
