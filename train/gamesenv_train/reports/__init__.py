"""Reports that compare runs, with charts, tables and sample games."""
