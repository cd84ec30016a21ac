"""Typesetting tables and styling figures, whatever they show."""
