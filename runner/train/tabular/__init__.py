"""`CsvDataset`: a table of numbers and labels, from its text to a memory-mapped cache."""
