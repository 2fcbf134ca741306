"""The stages from videos to a scored student."""
