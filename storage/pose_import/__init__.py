"""Reads poses that OpenPose or MMPose computed elsewhere."""
