"""Texts as Go's standard library reads them, where Python's reads them otherwise."""

import csv
import re

_FIELD = r'(?:"(?:[^"]|"")*"|[^",\n]*)'
_RECORD = re.compile(rf"\n*({_FIELD}(?:,{_FIELD})*)(?:\n|\Z)")


def integer(text: str) -> int | None:
    """As strconv.ParseInt, with 64 bits."""
    is_one = re.fullmatch(r"[+-]?[0-9]{1,40}", text) and -(2**63) <= int(text) < 2**63
    return int(text) if is_one else None


def first_csv_record(text: str) -> list[str]:
    """Spaces are part of a field. Empty if a quote is out of place."""
    record = _RECORD.match(text.replace("\r\n", "\n"))
    try:
        return next(csv.reader([record[1]])) if record else []
    except csv.Error:
        return []
