"""Windows of pictures at a network's input size. A GPU cuts them itself, since a core would starve it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from models.drawing.paint import scaled
from models.records import Size


@dataclass(frozen=True)
class Crops:
    pictures: Sequence[np.ndarray]
    windows_xyxy: Sequence[np.ndarray]  # (N, 4) for each picture
    sizes: Sequence[Size]  # for each picture
    # True: whole pixels inside the picture, averaged down to bytes.
    # False: any window, black outside, sampled from its corner to values from 0 to 1.
    smooth: bool

    def __iter__(self) -> Iterator[np.ndarray]:
        for picture, windows, size in zip(self.pictures, self.windows_xyxy, self.sizes, strict=True):
            for x1, y1, x2, y2 in windows:
                if self.smooth:
                    yield scaled(picture[y1:y2, x1:x2], size)
                else:
                    across, down = size[0] / (x2 - x1), size[1] / (y2 - y1)
                    to_crop = np.array([[across, 0, -x1 * across], [0, down, -y1 * down]])
                    yield cv2.warpAffine(picture, to_crop, size) * np.float32(1 / 255)
