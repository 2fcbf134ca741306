"""Which footage trains, and which is held out."""

from models.split.choice import choose_split
from models.split.parts import Part, Split, by_source, copies_text, labels_in, within
from models.split.units import Unit, recordings, units

__all__ = [
    "Part",
    "Split",
    "Unit",
    "by_source",
    "choose_split",
    "copies_text",
    "labels_in",
    "recordings",
    "units",
    "within",
]
