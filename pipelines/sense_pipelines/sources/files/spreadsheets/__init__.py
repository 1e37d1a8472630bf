"""Reads Excel and OpenDocument workbooks. Start at `workbook.open_workbook`.

Calamine gives the values. `ooxml`, `biff` and `opendocument` each `scan` a format for what calamine does not report.
"""
