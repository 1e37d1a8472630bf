"""Writes plain PDF files, for the refresh benchmark and for tests."""

from collections.abc import Sequence

# Text, text with its font size, or the cells of a table's row. "" leaves a line empty.
Line = str | tuple[int, str] | list[str]

_LINE_HEIGHT = 1.2
_COLUMN_WIDTH = 120


def pdf(*pages: Sequence[Line], title: str = "") -> bytes:
    kids = " ".join(f"{5 + 2 * number} 0 R" for number in range(len(pages)))
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>",
        f"<< /Title {_string(title)} >>",
    ]
    for page in pages:
        content = _content(page)
        objects += [
            f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 595 842] /Contents {len(objects) + 2} 0 R "
            "/Resources << /Font << /F 3 0 R >> >> >>",
            f"<< /Length {len(content)} >>\nstream\n{content}\nendstream",
        ]
    body, index = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, written in enumerate(objects, 1):
        index += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{written}\nendobj\n"
    trailer = f"trailer\n<< /Size {len(objects) + 1} /Root 1 0 R /Info 4 0 R >>\nstartxref\n{len(body)}\n%%EOF\n"
    return (body + index + trailer).encode("cp1252", "replace")


def _content(lines: Sequence[Line]) -> str:
    shown, height = [], 800.0
    for line in lines:
        size, cells = line if isinstance(line, tuple) else (10, line)
        height -= size * _LINE_HEIGHT
        for column, cell in enumerate([cells] if isinstance(cells, str) else cells):
            shown.append(f"BT /F {size} Tf {50 + column * _COLUMN_WIDTH} {height:.1f} Td {_string(cell)} Tj ET")
    return "\n".join(shown)


def _string(text: str) -> str:
    return "(" + text.replace("\\", "\\\\").replace("(", "\\(").replace(")", "\\)") + ")"
