"""Charts as data, which a script draws in HTML and matplotlib draws for Markdown."""
