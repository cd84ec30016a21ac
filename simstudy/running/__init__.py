"""From conditions to a run folder: scheduling, workers, checks, merging and replay."""
