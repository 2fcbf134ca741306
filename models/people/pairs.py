"""The paper's estimate of facing, from left and right keypoints."""

import numpy as np


def facing_from_pairs(keypoints: np.ndarray) -> np.ndarray:
    """The fraction of visible left and right pairs that appear mirrored, as on someone who faces the camera.

    It is 0.5 where no pair is visible.
    """
    left, right = keypoints[:, 1::2], keypoints[:, 2::2]
    seen = (left[..., 2] > 0) & (right[..., 2] > 0)
    toward = (seen & (right[..., 0] < left[..., 0])).sum(axis=1)
    pairs = seen.sum(axis=1)
    return np.where(pairs > 0, toward / np.maximum(pairs, 1), 0.5).astype(np.float32)
