"""Reading scores, responses and item parameters from the files that people have."""
