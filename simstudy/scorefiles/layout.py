"""What a user can say about how a data file is laid out."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal, Self, TypedDict

from pydantic import Field

from simstudy.common.options import Options, Real, Whole

RangeSetting = Annotated[tuple[Real, ...], Field(min_length=2, max_length=3)]


class Layout(Options):
    range_x: RangeSetting | None = None
    """The possible scores on X: [low, high] or [low, high, step]. Otherwise inferred."""
    range_y: RangeSetting | None = None
    """Likewise for Y."""
    range_anchor: RangeSetting | None = None
    """Likewise for the anchor."""
    x_column: str | None = None
    """The column of scores on X."""
    y_column: str | None = None
    """The column of scores on Y."""
    score_column: str | None = None
    """The column of scores on whichever form a file holds."""
    anchor_column: str | None = None
    """The column of anchor scores."""
    count_column: str | None = None
    """The column of frequencies, or "none" for one row per examinee."""
    items: str | None = None
    """The columns of item responses, as patterns such as "q*,extra1"."""
    anchor_items: str | None = None
    """The columns of anchor items, likewise."""
    y_items: str | None = None
    """The columns of Y's items, where one file holds both forms."""
    categories: Whole | str | None = None
    """How many every item has, or some, as in "q9=4,essay*=7". Otherwise inferred."""
    sheet: str | None = None
    """The sheet to read from a workbook that has several."""

    @property
    def names_scores(self) -> bool:
        """Whether it names any column of scores."""
        return any([self.x_column, self.y_column, self.score_column, self.anchor_column])

    def range_of(self, variable: str) -> tuple[float, ...] | None:
        given: tuple[float, ...] | None = getattr(self, f"range_{variable}")
        return given

    def of_group(self, place: int) -> Self:
        """A sheet or column given as "A,B" is A for the first group and B for the second."""
        chosen = {}
        for key in ("sheet", "score_column", "anchor_column", "count_column"):
            names = (getattr(self, key) or "").split(",")
            if len(names) == 2:
                chosen[key] = names[place].strip()
        return self.model_copy(update=chosen)


class ReadOptions(Layout):
    """With what can be said only of data that are equated, and not of a study's population."""

    missing: Literal["wrong", "not-given"] | None = None
    scaling: Annotated[Real, Field(gt=0, le=10)] | None = None
    abilities: tuple[Path, ...] | None = None


class ReadKeywords(TypedDict, total=False):
    """`ReadOptions`' fields as keywords of `read`, for editors and type checkers."""

    range_x: Sequence[float] | None
    range_y: Sequence[float] | None
    range_anchor: Sequence[float] | None
    x_column: str | None
    y_column: str | None
    score_column: str | None
    anchor_column: str | None
    count_column: str | None
    items: str | None
    anchor_items: str | None
    y_items: str | None
    categories: int | str | None
    sheet: str | None
    missing: Literal["wrong", "not-given"] | None
    scaling: float | None
    abilities: Sequence[str | Path] | None
