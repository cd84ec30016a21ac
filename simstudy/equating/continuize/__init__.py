"""Continuous approximations to score distributions."""
