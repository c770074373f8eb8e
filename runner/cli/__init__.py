"""The commands, one to a file. Each imports what it runs only when it is run, to keep start-up short."""
