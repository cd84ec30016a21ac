"""The run folder: its manifest and Parquet data sets. No other code knows the format."""
