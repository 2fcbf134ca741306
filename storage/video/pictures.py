"""Still pictures: reading a user's, and JPEG bytes."""

import io
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps

from models.errors import UnreadableSource
from models.records import Size
from storage.core.atomic import atomic_path

JPEG_QUALITY = 90
FORMATS = ("JPEG", "PNG", "BMP", "WEBP", "TIFF", "AVIF", "PPM")


@contextmanager
def _open(path: Path) -> Iterator[Image.Image]:
    try:
        if path.exists() and not path.is_file():
            raise OSError("it is no ordinary file")
        # Given a path, Pillow maps an uncompressed TIFF at its turned size, which scrambles it.
        with path.open("rb") as file, Image.open(file, formats=FORMATS) as picture:
            yield picture
    except (
        OSError,
        SyntaxError,
        ValueError,
        RuntimeError,
        struct.error,
        Image.DecompressionBombError,
    ) as error:
        is_foreign = isinstance(error, Image.UnidentifiedImageError)
        reason = "not a picture" if is_foreign else getattr(error, "strerror", None) or error
        raise UnreadableSource(f"{path.name} cannot be read ({reason}); replace or remove it") from error


def picture_size(path: Path) -> Size:
    """The size once upright. Reads only the header."""
    with _open(path) as picture:
        on_its_side = picture.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
        # Pillow turns a TIFF's size by itself.
        return (picture.height, picture.width) if on_its_side and picture.format != "TIFF" else picture.size


def read_picture(path: Path, size: Size | None = None) -> np.ndarray:
    """Upright RGB pixels, at `size` if one is given."""
    with _open(path) as stored:
        if size:
            stored.draft("RGB", (max(size), max(size)))
        picture = ImageOps.exif_transpose(stored)
        if picture.mode.startswith("I;16"):  # convert() would clip these, not scale them
            picture = Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
        return _pixels(picture, size)


def encode_jpeg(pixels: np.ndarray, quality: int = JPEG_QUALITY) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "JPEG", quality=quality)
    return buffer.getvalue()


def decode_jpeg(jpeg: bytes, size: Size | None = None) -> np.ndarray:
    picture = Image.open(io.BytesIO(jpeg), formats=["JPEG"])
    if size:
        picture.draft("RGB", size)
    return _pixels(picture, size)


def _pixels(picture: Image.Image, size: Size | None) -> np.ndarray:
    picture = picture.convert("RGB")
    return np.array(picture.resize(size, Image.Resampling.BILINEAR) if size else picture)


def write_png(path: Path, pixels: np.ndarray) -> None:
    with atomic_path(path) as partial:
        Image.fromarray(pixels).save(partial, "PNG", compress_level=3)
