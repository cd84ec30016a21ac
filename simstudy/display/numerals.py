"""Cells that are numbers, taken apart so that they can be lined up on the decimal point."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

MINUS = "\N{MINUS SIGN}"
_NUMBER = re.compile(
    rf"(?P<whole>[-+{MINUS}]?(?:[0-9][0-9,]*|(?=\.[0-9])))"
    r"(?P<fraction>(?:\.[0-9]+)?(?:e[-+][0-9]+)?[%*]*)"
    r"(?P<error> \([0-9][0-9,]*(?:\.[0-9]+)?(?:e[-+][0-9]+)?%?\))?"
)
_LONGEST = 50  # characters; anything longer is treated as text, which can wrap
_EXPONENT = re.compile(r"e\+?(-?)0*([0-9]+)")
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_SAME_WIDTH = str.maketrans("123456789¹²³⁴⁵⁶⁷⁸⁹", "000000000⁰⁰⁰⁰⁰⁰⁰⁰⁰")


class Numeral(NamedTuple):
    """As "-12", ".345" and " (0.067)"."""

    whole: str
    fraction: str = ""
    error: str = ""

    def for_print(self) -> Numeral:
        """With a real minus sign, and any exponent as a power of ten."""
        return Numeral(self.whole.replace("-", MINUS), _power(self.fraction), _power(self.error))

    def stacked(self) -> list[Numeral]:
        """The value, and any error as a numeral to go under it."""
        if not self.error:
            return [self]
        error = self.error.strip()
        point = len(error) - len(error.lstrip("(0123456789,"))
        return [Numeral(self.whole, self.fraction), Numeral(error[:point], error[point:])]

    def shape(self) -> Numeral:
        """With zeros for its digits, since all are equally wide."""
        return Numeral(*(part.translate(_SAME_WIDTH) for part in self))


def numeral(cell: str) -> Numeral | None:
    found = _NUMBER.fullmatch(cell)
    if found is None or len(cell) > _LONGEST:
        return None
    return Numeral(*found.groups(""))


def numerals_among(cells: Iterable[str]) -> dict[str, Numeral]:
    found = {cell: numeral(cell) for cell in cells}
    return {cell: parts for cell, parts in found.items() if parts is not None}


def paddings(numerals: Iterable[Numeral]) -> dict[Numeral, Numeral]:
    """For each shape, the characters that would make its parts as wide as any other's."""
    shapes = {one.shape() for one in numerals}
    fullest: list[Counter[str]] = [Counter() for _ in Numeral._fields]
    for shape in shapes:
        for most, part in zip(fullest, shape, strict=True):
            most |= Counter(part)
    lacking = {}
    for shape in shapes:
        missing = [most - Counter(part) for most, part in zip(fullest, shape, strict=True)]
        lacking[shape] = Numeral(*("".join(sorted(counts.elements())) for counts in missing))
    return lacking


def _power(text: str) -> str:
    def raised(exponent: re.Match[str]) -> str:
        return "\N{MULTIPLICATION SIGN}10" + (exponent[1] + exponent[2]).translate(_RAISED)

    return _EXPONENT.sub(raised, text)
