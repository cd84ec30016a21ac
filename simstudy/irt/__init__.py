"""Item response models: generation, calibration and summed-score probabilities."""
