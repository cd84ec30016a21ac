"""A figure that keeps its style, may have several pages, and saves itself as journals ask."""

import io
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from matplotlib.backend_bases import RendererBase
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import Collection
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
lazy from matplotlib.backends.backend_pdf import PdfPages
lazy from PIL import Image

from simstudy.common.files import write_atomically
from simstudy.display import markup
from simstudy.display.figure_style import FigureWidth, inches, styled

_USUAL_FORMATS = ("pdf", "svg", "png")
_FORMATS = (*_USUAL_FORMATS, "tiff", "tif", "eps")
_TIFF_DPI = 600


class JournalFigure(Figure):
    """A matplotlib figure that keeps its style when drawn or saved, whatever your own settings.

    Edit it as any other. `save` writes it, and a notebook shows its first page.

    Example:
        >>> figure = ss.figures.rmse(ss.Run("runs/quickstart"), where={"n": 500})
        >>> title = figure.axes[0].set_title("500 examinees")
        >>> len(figure.pages)
        1
    """

    marked_caption = ""
    later_pages: tuple[JournalFigure, ...] = ()

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        FigureCanvasAgg(self)  # which keeps a renderer for measuring text

    @classmethod
    def of(cls, width: FigureWidth, height: float) -> JournalFigure:
        """An empty figure.

        Args:
            width: "single" or "double" column, or inches.
            height: In inches.
        """
        return cls(figsize=(inches(width), height), layout="constrained")

    @property
    def caption(self) -> str:
        """What it shows, with the truth, the replications and the simulation errors."""
        return markup.plain(self.marked_caption)

    @property
    def pages(self) -> list[JournalFigure]:
        """Itself, and then any further pages that its conditions need."""
        return [self, *self.later_pages]

    @styled
    def draw(self, renderer: RendererBase) -> None:
        """As matplotlib's, in the figure's own style."""
        super().draw(renderer)

    savefig = styled(Figure.savefig)

    def save(self, stem: str | Path) -> None:
        """Write STEM.pdf, STEM.svg and STEM.png.

        Several pages go in one PDF, and otherwise in STEM-1.png, STEM-2.png and so on.

        Args:
            stem: Their path, whose folder is made if need be. If it ends in .pdf, .svg, .png, .tiff
                or .eps, only that format is written.
        """
        kinds: Iterable[str] = _USUAL_FORMATS
        suffix = Path(stem).suffix.removeprefix(".")
        if suffix.lower() in _FORMATS:
            stem = str(stem).removesuffix(f".{suffix}")
            kinds = [suffix]
        for ending, content in self.files(kinds).items():
            write_atomically(Path(f"{stem}{ending}"), content)

    def files(self, kinds: Iterable[str] = _USUAL_FORMATS) -> dict[str, bytes]:
        """The contents of every page's files, by the endings of their names, such as "-2.png"."""
        kinds = list(kinds)
        if not self.later_pages:
            return {f".{kind}": content for kind, content in self.renderings(kinds).items()}
        files = {}
        for kind in kinds:
            if kind.lower() == "pdf":
                files[f".{kind}"] = self._pdf_of_all_pages()
        others = [kind for kind in kinds if kind.lower() != "pdf"]
        for number, page in enumerate(self.pages, start=1):
            for kind, content in page.renderings(others).items():
                files[f"-{number}.{kind}"] = content
        return files

    @styled
    def renderings(self, kinds: Iterable[str] = _USUAL_FORMATS) -> dict[str, bytes]:
        """The contents of this page's file in each format.

        Args:
            kinds: Any of matplotlib's formats; "pdf", "svg" and "png" by default.
        """
        files = {}
        engine = self.get_layout_engine()
        if engine:  # once, where saving would draw the figure twice for each format
            engine.execute(self)
        self.set_layout_engine(None)
        try:
            for kind in kinds:
                files[kind] = self._rendered(kind.lower())
        finally:
            self.set_layout_engine(engine)
        return files

    def _rendered(self, kind: str) -> bytes:
        buffer = io.BytesIO()
        if kind in ("tiff", "tif"):
            return self._tiff()
        if kind == "eps":
            with self._opaque():
                self.savefig(buffer, format=kind)
        else:
            self.savefig(buffer, format=kind)
        return buffer.getvalue()

    def _tiff(self) -> bytes:
        """Compressed without loss, and with no alpha channel, which journals refuse."""
        uncompressed = io.BytesIO()
        self.savefig(uncompressed, format="tiff", dpi=_TIFF_DPI)
        buffer = io.BytesIO()
        with Image.open(uncompressed) as image:
            resolution = (_TIFF_DPI, _TIFF_DPI)
            image.convert("RGB").save(buffer, "tiff", compression="tiff_lzw", dpi=resolution)
        return buffer.getvalue()

    @styled
    def _pdf_of_all_pages(self) -> bytes:

        buffer = io.BytesIO()
        with PdfPages(buffer) as pdf:
            for page in self.pages:
                page.savefig(pdf, format="pdf")
        return buffer.getvalue()

    @contextmanager
    def _opaque(self) -> Iterator[None]:
        """PostScript has no transparency, so a band takes the tint that it would have on white."""
        bands = [band for band in self.findobj(Collection) if band.get_alpha()]
        before = [(band, band.get_alpha(), to_rgba_array(band.get_facecolor())) for band in bands]
        for band, _, colours in before:
            band.set_alpha(None)
            band.set_facecolor(1 - colours[:, 3:] * (1 - colours[:, :3]))
        try:
            yield
        finally:
            for band, alpha, colours in before:
                band.set_facecolor(colours[:, :3])  # type: ignore[arg-type]
                band.set_alpha(alpha)

    def _repr_png_(self) -> bytes:
        return self.renderings(["png"])["png"]
