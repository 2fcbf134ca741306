"""Reads and writes videos and pictures."""
