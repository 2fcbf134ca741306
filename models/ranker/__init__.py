"""Ranks the players of a frame by the student, and by what the recording has shown before that frame."""
