"""Bundled studies: the scenario files and the methods that only they use."""
