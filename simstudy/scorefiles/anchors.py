"""Noticing an anchor in a file whose design was not given."""

from simstudy.common.errors import InputError
from simstudy.scorefiles.item_columns import USUAL_SECOND, usual_anchor_items
from simstudy.scorefiles.layout import Layout
from simstudy.scorefiles.score_columns import spare_anchor_column
from simstudy.scorefiles.sheet import Sheet


def check_no_anchor(sheet: Sheet, layout: Layout, files: int) -> None:
    """An anchor suggests that the groups differ, which the designs without one would ignore."""
    items = usual_anchor_items(sheet)
    column = spare_anchor_column(sheet, layout)
    if items:
        evidence = f'anchor items, such as "{sheet.names[items[0]]}"'
    elif column is not None:
        evidence = f'an anchor column, "{sheet.names[column]}"'
    else:
        return
    _refuse(sheet, evidence, files)


def check_no_anchor_items(sheet: Sheet, names: tuple[str, ...], files: int) -> None:
    """Likewise for a sheet of item parameters, whose rows have these names."""
    anchors = [name for name in names if USUAL_SECOND["anchor"].match(name)]
    if 0 < len(anchors) < len(names):
        _refuse(sheet, f'anchor items, such as "{anchors[0]}"', files)


def _refuse(sheet: Sheet, evidence: str, files: int) -> None:
    if files == 1:
        remedy = (
            "Give --design sg if one group took both forms. With --design chained or --design "
            "poststratified, give a file for each group."
        )
    else:
        remedy = (
            "Give --design chained or --design poststratified to adjust for a difference between "
            "the groups, or --design eg to take them as equivalent."
        )
    raise InputError(f"{sheet.source} has {evidence}, so the design cannot be assumed. {remedy}")
