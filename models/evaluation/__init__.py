"""Scores picks against labels."""
