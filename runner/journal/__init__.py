"""What a run stores, and how it is written and read. Imports only the standard library, but for readers."""
