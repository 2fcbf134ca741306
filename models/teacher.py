"""The teachers: from the people in a frame to a map of whom the wearer will pass to."""

import numpy as np

from models.boxes import cells, normalised
from models.evaluation.scoring import box_gaussians, player_scores
from models.records import MAP_SIZE, PosedFrame
from models.settings import Settings

TEACHER_SETTINGS = ("location_prior", "size_prior", "pose_prior", "sigma_px", "overlap", "teacher_map")
REFERENCE_ROWS = 368  # heights are measured as if the frame had this many, whatever its resolution
SHARPNESS = 4  # a player with 0.8 of the best score gets a peak of 0.4
FAINT = 0.002  # less is stored as 0, which compresses


def pseudo_ground_truth(frame: PosedFrame, prior: np.ndarray, settings: Settings) -> np.ndarray:
    """A map of the prior's shape with a maximum of 1, or all 0 where nobody is a candidate."""
    teacher = default_teacher if settings.overlap == "own" else paper_teacher
    return teacher(frame, prior, settings)


def paper_teacher(frame: PosedFrame, prior: np.ndarray, settings: Settings) -> np.ndarray:
    """The EgoTransformer: prior * sum_j V(B_j, c_j) * sum_j V(B_j, size_j * pose_j), cell by cell."""
    heat = _boxes(_size_and_pose(frame, settings), frame, prior.shape, settings.overlap)
    if settings.location_prior:
        heat *= _boxes(frame.people.scores, frame, prior.shape, settings.overlap)
        heat *= prior
    if settings.teacher_map == "peaks":
        return peaks(player_scores(heat, frame), frame, prior.shape)
    return _scaled_to_1(heat)


def default_teacher(frame: PosedFrame, prior: np.ndarray, settings: Settings) -> np.ndarray:
    """One score for each player: size_j * pose_j * c_j * (the prior's mean in their box)."""
    scores = _size_and_pose(frame, settings)
    if settings.location_prior:
        scores *= frame.people.scores * player_scores(prior, frame)
    if settings.teacher_map == "peaks":
        return peaks(scores, frame, prior.shape)
    return _scaled_to_1(_boxes(scores, frame, prior.shape, "max"))


def _size_and_pose(frame: PosedFrame, settings: Settings) -> np.ndarray:
    """size_j * pose_j. A term that is switched off is 1."""
    _, top, _, bottom = normalised(frame.people.boxes_xyxy, frame.source_size).T
    weights = np.ones(len(frame.people))
    if settings.size_prior:
        weights *= np.exp(-settings.sigma_px / np.maximum((bottom - top) * REFERENCE_ROWS, 1e-6))
    if settings.pose_prior:
        weights *= frame.people.facing
    return weights


def peaks(scores: np.ndarray, frame: PosedFrame, shape: tuple[int, ...]) -> np.ndarray:
    """From flat boxes a student mostly learns where people are. These teach it who comes first."""
    if not scores.any():
        return np.zeros(shape, np.float32)
    down, across = box_gaussians(frame, shape)
    heights = (scores / scores.max()) ** SHARPNESS
    down = (down * (heights / down.max(axis=1) / across.max(axis=1))[:, None]).astype(np.float32)
    result = (down[:, :, None] * across.astype(np.float32)[:, None])[heights > FAINT].max(axis=0)
    return result * (result > FAINT) / result.max()


def receiver_map(frame: PosedFrame) -> np.ndarray:
    """A Gaussian in the box of the frame's first person, who is known to get the pass."""
    return peaks(np.eye(1, len(frame.people))[0], frame, MAP_SIZE[::-1])


def confidence_map(frame: PosedFrame) -> np.ndarray:
    """The paper's pose network as it comes: the boxes' confidences, summed, with no prior."""
    return _boxes(frame.people.scores, frame, MAP_SIZE[::-1], "sum")


def _boxes(values: np.ndarray, frame: PosedFrame, shape: tuple[int, ...], overlap: str) -> np.ndarray:
    """The sum or the maximum over players of V(B_j, value_j), which is the value inside the box."""
    ranges = cells(normalised(frame.people.boxes_xyxy, frame.source_size), (shape[1], shape[0]))
    combine = np.add if overlap == "sum" else np.maximum
    canvas = np.zeros(shape, np.float32)
    for (x1, y1, x2, y2), value in zip(ranges.tolist(), values.tolist(), strict=True):
        patch = canvas[y1:y2, x1:x2]
        combine(patch, value, out=patch)
    return canvas


def _scaled_to_1(heat: np.ndarray) -> np.ndarray:
    return heat / heat.max() if heat.any() else heat
