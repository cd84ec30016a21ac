"""Equating one data set: results that print, compare and draw themselves."""
