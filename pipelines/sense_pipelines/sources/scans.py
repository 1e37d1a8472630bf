"""Pictures of text are read only where the `ocr` extra is installed."""

from importlib.util import find_spec

IMAGE_SUFFIXES = ".png .jpg .jpeg .tif .tiff .bmp .webp"
INSTALL_OCR = "to read scans, install Sense with its ocr extra: pip install 'sense-packs[ocr]'"


def has_ocr() -> bool:
    return find_spec("rapidocr") is not None
