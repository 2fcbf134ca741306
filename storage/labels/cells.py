"""Numbers and times, as people and spreadsheets write them."""

import math
import re
from decimal import Decimal

from storage.core.table import Row

DECIMAL = r"(?:[0-9]{1,20}(?:[.,][0-9]*)?|[.,][0-9]+)(?:[eE][+-]?[0-9]{1,2})?"
DAY_S = 86_400
FASTEST_FRAME_S = 1 / 240
FRAME_TICKS_S = (1 / 600, 1001 / 120_000)  # at every usual rate, a frame starts at a multiple of one of these


def number(row: Row, column: str) -> float:
    """A number of pixels."""
    text = row.cells[column].replace("\N{MINUS SIGN}", "-")
    if not re.fullmatch(rf"[+-]?{DECIMAL}", text):
        raise row.error(column, f'cannot read "{text}" as a number; write pixels, such as 120 or 120.5.')
    _check_not_thousands(row, column, ",." if row.delimiter == ";" else ",")
    return float(text.replace(",", "."))


def seconds(row: Row, column: str = "time_s") -> float | None:
    text = row.cells[column]
    if not text:
        return None
    # Spreadsheets that write decimal commas put semicolons between cells.
    _check_not_thousands(row, column, "," if row.delimiter != ";" else "." if row.decimal_commas else "")
    if re.fullmatch(rf"\+?(?:[0-9]{{1,6}}:){{0,2}}{DECIMAL}", text):
        parts = [Decimal(part) for part in text.replace(",", ".").split(":")]
        if len(parts) == 1 and _is_day_fraction(parts[0]):
            raise row.error(
                column,
                f'"{text}" looks like a fraction of a day, as Excel stores a time; '
                "format the column as a time and save it again, or write seconds.",
            )
        if all(part < 60 for part in parts[1:]):
            return sum(float(part) * 60**power for power, part in enumerate(reversed(parts)))
    raise row.error(
        column,
        f'cannot read "{text}" as a time; write seconds (65.0), mm:ss (01:05) or hh:mm:ss (00:01:05).',
    )


def _check_not_thousands(row: Row, column: str, marks: str) -> None:
    found = re.fullmatch(r"([1-9])([,.])([0-9]{3})", text := row.cells[column])
    if found and found[2] in marks:
        raise row.error(
            column, f'"{text}" could be thousands or a decimal; write {found[1]}{found[3]} or {text}0.'
        )


def _is_day_fraction(written: Decimal) -> bool:
    """Under a second, with many digits that make a round time of day and not the start of a frame."""
    value, digits = float(written), -int(written.normalize().as_tuple().exponent)
    if not 0 < value < 1 or digits < 5:
        return False
    rounding = 0.51 * 10.0 ** -min(digits, 12)
    if any(abs(math.remainder(value, tick_s)) <= rounding for tick_s in FRAME_TICKS_S):
        return False
    round_s = 0.01 if digits >= 8 else 1
    return value < FASTEST_FRAME_S or abs(math.remainder(value, round_s / DAY_S)) <= rounding
