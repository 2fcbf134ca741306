"""What a trained student gives, whichever runtime runs it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np


class StudentOutput(NamedTuple):
    heat: np.ndarray  # of MAP_SIZE, from 0 to 1
    activations: np.ndarray  # the second-to-last layer's mean over its channels


# From (rows, columns, 3) RGB bytes of any sizes. A picture's output does not depend on the others.
Scorer = Callable[[Sequence[np.ndarray]], list[StudentOutput]]
