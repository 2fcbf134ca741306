"""Follows the players and the ball through a video, and finds the wearer's passes in those tracks."""
