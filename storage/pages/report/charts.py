"""The geometry of the pages' SVG charts."""

from typing import Any

import numpy as np

MAX_POINTS = 200
MARKERS_ACROSS = 13


def line_chart(values: np.ndarray) -> dict[str, Any]:
    """A series by step, averaged down to MAX_POINTS, with x and y from 0 to 1 and y's range from 0."""
    count = min(len(values), MAX_POINTS)
    means = np.array([part.mean() for part in np.array_split(values, count)])
    unit = 10 ** np.floor(np.log10(max(means.max(), 1e-9))) / 2.5
    top = float((means.max() // unit + 1) * unit)
    return {
        "steps": len(values),
        "top": top,
        "points": list(zip(np.linspace(0, 1, count), means / top, strict=True)),
    }


def apart(points: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """For each point from 0 to 1, where its marker goes: the nearest free cell of a grid."""
    counts = (MARKERS_ACROSS, max(int(MARKERS_ACROSS * size[1] / size[0]), 1))
    cells = np.stack(np.meshgrid(*((np.arange(count) + 0.5) / count for count in counts)), -1).reshape(-1, 2)
    taken, places = np.zeros(len(cells)), []
    for point in points:
        nearest = np.lexsort((np.linalg.norm((cells - point) * size, axis=1), taken))[0]
        taken[nearest] += 1
        places.append(cells[nearest])
    return np.array(places)
