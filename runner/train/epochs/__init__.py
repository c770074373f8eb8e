"""Training by epochs over batches, in one process or across ranks."""
