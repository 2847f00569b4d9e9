"""CSV files, read as spreadsheets save them and written so that spreadsheets show them as they are."""

import csv
import io
import lzma
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from .errors import InputError
from .files import write_text
from .volume import Point, as_point

COORDINATES = ("coordX", "coordY", "coordZ")
CANDIDATE_COLUMNS = ("seriesuid", *COORDINATES, "probability")

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_HEADER_WITHIN_LINES = 20
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


@dataclass(frozen=True)
class ScanPoint:
    # The scan as the table spells it, and where that is.
    scan_text: str
    scan: Path
    lps_mm: Point


def read_points(path: str | Path) -> list[ScanPoint]:
    """Columns scan, coordX, coordY, coordZ. A relative scan path starts from the table's folder."""
    path = Path(path)
    scans, points = read_table(path, "scan", COORDINATES)
    if not scans:
        raise InputError(f"{path}: there are no points under the header")
    return [
        ScanPoint(scan, path.parent / scan, as_point(point))
        for scan, point in zip(scans, points, strict=True)
    ]


def read_candidates(path: str | Path) -> dict[str, NDArray[np.float64]]:
    """Marks in LUNA16's format. Each scan has rows of x, y, z (LPS mm) and score."""
    return read_by_series(Path(path), CANDIDATE_COLUMNS[1:])


def read_by_series(path: Path, number_columns: Sequence[str]) -> dict[str, NDArray[np.float64]]:
    """For each value of the column seriesuid, its rows of numbers."""
    scans, numbers = read_table(path, "seriesuid", number_columns)
    rows: dict[str, list[int]] = {}
    for row, scan in enumerate(scans):
        rows.setdefault(scan, []).append(row)
    return {scan: numbers[own] for scan, own in rows.items()}


def read_table(
    path: Path, text_column: str, number_columns: Sequence[str]
) -> tuple[list[str], NDArray[np.float64]]:
    """The named columns, in any order and case and among any others. Empty rows are skipped."""
    names = (text_column, *number_columns)
    lines = read_lines(path)
    try:
        delimiter, header_line, header = _find_header(lines, names)
        rows = list(_rows(lines, delimiter, header_line, header, names, len(names)))
        has_decimal_comma = any("," in cell and "." not in cell for _, cells in rows for cell in cells[1:])
        numbers = [
            [_number(cell, line, delimiter, has_decimal_comma) for cell in cells[1:]] for line, cells in rows
        ]
    except (InputError, csv.Error) as error:
        raise InputError(f"{path}: {error}") from error
    return [_unguarded(cells[0]) for _, cells in rows], np.array(numbers).reshape(-1, len(number_columns))


def read_cells(
    path: Path, required: Sequence[str], optional: Sequence[str] = ()
) -> list[tuple[int, dict[str, str]]]:
    """Each row's line number and its text by column. An optional column may be blank, or absent."""
    lines = read_lines(path)
    try:
        header = _find_header(lines, required)[2]
        names = [*required, *(name for name in optional if _key(name) in header)]
        delimiter, header_line, header = _find_header(lines, names)
        return [
            (line, dict.fromkeys(optional, "") | dict(zip(names, map(_unguarded, cells), strict=True)))
            for line, cells in _rows(lines, delimiter, header_line, header, names, len(required))
        ]
    except (InputError, csv.Error) as error:
        raise InputError(f"{path}: {error}") from error


def read_lines(path: Path) -> list[str]:
    """The lines of a UTF-8 file, which may be compressed as .xz."""
    try:
        opener = lzma.open if path.suffix == ".xz" else open
        with opener(path, "rt", encoding="utf-8-sig", newline="") as file:
            return list(file)
    except UnicodeDecodeError as error:
        raise InputError(f'{path}: this is not UTF-8 text; save it as "CSV UTF-8"') from error
    except (lzma.LZMAError, EOFError) as error:
        raise InputError(f"{path}: the .xz file is truncated or damaged") from error
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror})") from error


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write atomically. Give numbers as numbers: a string that could run as a formula gets a leading '."""
    table = io.StringIO()
    csv.writer(table).writerows([_guarded(cell) for cell in row] for row in (header, *rows))
    text = table.getvalue()
    # Excel needs the byte-order mark to show other letters, and LUNA16's own script cannot read one.
    write_text(path, text if text.isascii() else "\ufeff" + text)


def _guarded(cell: object) -> object:
    if isinstance(cell, str) and cell.lstrip("' ").startswith(_FORMULA_STARTS):
        return "'" + cell
    return cell


def _unguarded(cell: str) -> str:
    return cell[1:] if _guarded(cell[1:]) == cell else cell


def _key(name: str) -> str:
    return re.sub(r"[\s_]", "", name).lower()


def _find_header(lines: list[str], names: Sequence[str]) -> tuple[str, int, list[str]]:
    """The header is the first line with every name, and its delimiter is the table's."""
    missing = list(names)
    for number, line in enumerate(lines[:_HEADER_WITHIN_LINES], 1):
        for delimiter in ",;\t":
            header = [
                _key(cell)
                for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            ]
            missing = min(missing, [name for name in names if _key(name) not in header], key=len)
            if not missing:
                twice = [name for name in names if header.count(_key(name)) > 1]
                if twice:
                    raise InputError(f"line {number} has the column {twice[0]} twice")
                return delimiter, number, header
    raise InputError(f"no column {', '.join(missing)}; the header must have {','.join(names)}")


def _rows(
    lines: list[str], delimiter: str, header_line: int, header: list[str], names: Sequence[str], required: int
) -> Iterator[tuple[int, list[str]]]:
    """Each row's line number and its cells under `names`, of which the first `required` are not blank."""
    columns = [header.index(_key(name)) for name in names]
    reader = csv.reader(lines[header_line:], delimiter=delimiter, skipinitialspace=True)
    for row in reader:
        line = header_line + reader.line_num
        cells = [cell.strip() for cell in row]
        if not any(cells) or (cells[0] and _key(cells[0]) == header[0] and list(map(_key, cells)) == header):
            continue
        if any(cells[len(header) :]):
            raise InputError(
                f"line {line} has more values than the header has columns; "
                f"quote any value that holds {delimiter!r}"
            )
        wanted = [cells[column] if column < len(cells) else "" for column in columns]
        if not all(wanted[:required]):
            raise InputError(f"line {line} has no {names[wanted.index('')]}: {delimiter.join(cells)[:80]!r}")
        yield line, wanted


def _number(cell: str, line: int, delimiter: str, has_decimal_comma: bool) -> float:
    text = cell.replace("\N{MINUS SIGN}", "-")
    value = float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else math.nan
    if not math.isfinite(value):
        raise InputError(f"line {line}: {cell[:40]!r} is not a plain number such as -1234.5")
    if (has_decimal_comma and "." in text) or (delimiter != ";" and _THOUSANDS.fullmatch(text)):
        raise InputError(
            f"line {line}: {cell!r} is ambiguous in a table with commas in its numbers; write every number "
            "with a decimal point and no thousands separator"
        )
    return value
