"""Finds the wearer's passes in unlabelled video, from geometry and time."""
