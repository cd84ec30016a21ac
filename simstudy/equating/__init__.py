"""Observed-score equating: samples, designs, presmoothing, continuization and methods."""
