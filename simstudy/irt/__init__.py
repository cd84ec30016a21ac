"""Item response models: generation, calibration, linking, and summed and true scores."""
