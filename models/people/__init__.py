"""Finding the people in a frame: boxes, keypoints and facing."""
