"""Spectral residual saliency (Hou and Zhang, 2007): what is left of a picture without its usual spectrum."""

import cv2
import numpy as np

from models.drawing.paint import scaled

SIZE = (64, 64)
BLUR_CELLS = 2.5


def saliency(pixels: np.ndarray) -> np.ndarray:
    spectrum = np.fft.fft2(cv2.cvtColor(scaled(pixels, SIZE), cv2.COLOR_RGB2GRAY))
    log_amplitude = np.log1p(np.abs(spectrum))
    residual = log_amplitude - cv2.blur(log_amplitude, (3, 3))
    surprise = np.abs(np.fft.ifft2(np.exp(residual + 1j * np.angle(spectrum)))) ** 2
    return cv2.GaussianBlur(surprise, (0, 0), BLUR_CELLS)
