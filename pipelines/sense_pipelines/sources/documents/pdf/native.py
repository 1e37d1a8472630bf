"""Calls PDFium for many characters or objects at once.

A page has thousands of them. With handles as plain integers and results written straight into arrays, a call costs a
fraction of what it does through pypdfium2's typed bindings.
"""

import ctypes
from collections import deque
from collections.abc import Callable, Iterable
from ctypes import c_double, c_int, c_size_t, c_uint, c_ulong, c_void_p
from typing import Any

import numpy as np
import pypdfium2.raw as raw
from numpy.typing import DTypeLike, NDArray


def address(handle: Any) -> int:
    return ctypes.cast(handle, c_void_p).value or 0


def _bind(function: Any, result: Any, *arguments: Any) -> Callable[..., Any]:
    return ctypes.PYFUNCTYPE(result, *arguments)(address(function))


char_code = _bind(raw.FPDFText_GetUnicode, c_uint, c_void_p, c_int)
char_object = _bind(raw.FPDFText_GetTextObject, c_size_t, c_void_p, c_int)
char_font_size = _bind(raw.FPDFText_GetFontSize, c_double, c_void_p, c_int)
char_origin = _bind(raw.FPDFText_GetCharOrigin, c_int, c_void_p, c_int, c_void_p, c_void_p)
char_box = _bind(raw.FPDFText_GetLooseCharBox, c_int, c_void_p, c_int, c_void_p)
char_matrix = _bind(raw.FPDFText_GetMatrix, c_int, c_void_p, c_int, c_void_p)
page_object = _bind(raw.FPDFPage_GetObject, c_size_t, c_void_p, c_int)
object_type = _bind(raw.FPDFPageObj_GetType, c_int, c_void_p)
object_bounds = _bind(raw.FPDFPageObj_GetBounds, c_int, *[c_void_p] * 5)
object_fill = _bind(raw.FPDFPageObj_GetFillColor, c_int, *[c_void_p] * 5)
object_font = _bind(raw.FPDFTextObj_GetFont, c_size_t, c_void_p)
object_render_mode = _bind(raw.FPDFTextObj_GetTextRenderMode, c_int, c_void_p)
object_mark_count = _bind(raw.FPDFPageObj_CountMarks, c_int, c_void_p)
object_mark = _bind(raw.FPDFPageObj_GetMark, c_size_t, c_void_p, c_ulong)
form_object = _bind(raw.FPDFFormObj_GetObject, c_size_t, c_void_p, c_ulong)
path_draw_mode = _bind(raw.FPDFPath_GetDrawMode, c_int, *[c_void_p] * 3)
path_segment_count = _bind(raw.FPDFPath_CountSegments, c_int, c_void_p)
path_segment = _bind(raw.FPDFPath_GetPathSegment, c_size_t, c_void_p, c_int)
segment_point = _bind(raw.FPDFPathSegment_GetPoint, c_int, *[c_void_p] * 3)
segment_type = _bind(raw.FPDFPathSegment_GetType, c_int, c_void_p)


def collect(
    function: Callable[..., Any], *inputs: Iterable[int], shape: tuple[int, int], dtype: DTypeLike, struct: bool = False
) -> NDArray[Any]:
    """A row for each call, of what it writes through its last arguments: a pointer for each column, or to a struct."""
    rows = np.zeros(shape, dtype)
    start, step = rows.ctypes.data, shape[1] * rows.itemsize
    offsets = [0] if struct else range(0, step, rows.itemsize)
    deque(map(function, *inputs, *(range(start + at, start + rows.nbytes, step) for at in offsets)), maxlen=0)
    return rows
