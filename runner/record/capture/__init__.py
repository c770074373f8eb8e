"""What the hooks share: wrapping a library's functions, and keeping what they hear within limits."""
