"""What runs outside the script's process: its console, signals, resources and dumps."""
