"""95% intervals that allow for the frames of one video being alike."""

import math
from collections.abc import Hashable, Sequence

import numpy as np

Z_95 = 1.959964
STRETCH_S = 30.0
FEW_VIDEOS = 5  # fewer cannot show how much videos differ, and the verdict says so


def clusters(videos: Sequence[str], times_s: Sequence[float]) -> Sequence[Hashable]:
    """Which frames count as alike: those of a video or, where there is only one, of a stretch of it."""
    return videos if len(set(videos)) > 1 else [int(time_s // STRETCH_S) for time_s in times_s]


def effective_count(values: np.ndarray, cluster_of: Sequence[Hashable]) -> float:
    """How many independent frames would give as wide an interval for the mean. At most all of them.

    The design effect compares the variance between clusters with that between frames. Its excess over 1
    rests on few clusters, so it is widened by Student's t, with Satterthwaite's degrees of freedom.
    """
    from scipy.special import stdtrit

    n, errors = len(values), values - np.mean(values)
    index = np.unique(np.asarray(cluster_of), return_inverse=True)[1]
    sizes = np.bincount(index)
    if len(sizes) < 2 or not errors.any():
        return n
    # Dividing by 1 - size / n undoes the pull of a large cluster on the mean.
    between = np.sum(np.bincount(index, errors) ** 2 / (1 - sizes / n))
    effect = between / (np.sum(errors**2) / (1 - 1 / n))
    if effect <= 1 + 1e-9:
        return n
    freedom = (max(len(sizes), FEW_VIDEOS) - 1) * (effect / (effect - 1)) ** 2
    # However alike its frames, a cluster is worth one of them.
    return float(max(n / effect * (Z_95 / stdtrit(freedom, 0.975)) ** 2, n**2 / np.sum(sizes**2)))


def wilson_interval(hits: float, n: float) -> tuple[float, float]:
    """Of a share of independent trials."""
    centre = (hits + Z_95**2 / 2) / (n + Z_95**2)
    half = Z_95 * math.sqrt(hits * (n - hits) / n + Z_95**2 / 4) / (n + Z_95**2)
    return max(centre - half, 0.0), min(centre + half, 1.0)


def share_interval(hits: np.ndarray, cluster_of: Sequence[Hashable] = ()) -> tuple[float, float]:
    n = effective_count(np.asarray(hits, float), cluster_of) if len(cluster_of) else len(hits)
    return wilson_interval(float(np.mean(hits)) * n, n)


def share(hits: np.ndarray, name: str, cluster_of: Sequence[Hashable] = ()) -> dict[str, object]:
    count = int(np.sum(hits))
    return {name: count / len(hits), "ci95": list(share_interval(hits, cluster_of)), "hits": count}


def paired_difference(
    ours: np.ndarray, theirs: np.ndarray, cluster_of: Sequence[Hashable]
) -> dict[str, object]:
    """How much more often `ours` is right on the same frames.

    The interval is Bonett and Price's: a win and a loss are added, so that a few frames prove nothing.
    """
    gains = np.asarray(ours, float) - theirs
    n, mean = effective_count(gains, cluster_of), float(gains.mean())
    centre = n * mean / (n + 2)
    half = Z_95 * math.sqrt(((n * np.mean(gains**2) + 2) / (n + 2) - centre**2) / (n + 2))
    return {"difference": mean, "ci95": [max(centre - half, -1.0), min(centre + half, 1.0)]}
