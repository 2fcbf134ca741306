"""Reads the tables and exports that users bring."""
