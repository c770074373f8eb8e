"""The pages: what each shows is worked out here, and laid out by its template."""
