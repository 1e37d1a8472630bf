"""Reads xlsx workbooks through calamine. Start at `workbook.open_workbook`."""
