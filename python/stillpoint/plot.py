"""Maps of a result in Matplotlib."""

import textwrap
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Colormap, ListedColormap, Normalize
from matplotlib.patches import Patch
from numpy.typing import NDArray

from .result import Status
from .scan import Scan

NOT_MEASURED = "0.75"
MOST_DOTS = 150_000
"""About the pixels of a figure. More would only take longer."""
ARROWS_ACROSS = 30
TITLE_WIDTH = 50
LENGTHS = ("displacement", "lod95", "motion")


def draw(flat: dict[str, Any], column: str, unit: str, ax: Axes | None, limit: float | None) -> Axes:
    """`flat` is what ChangeMap::flattened returns."""
    scan = Scan(**flat["scan"])
    places = flat["places"]
    values = np.linalg.norm([scan[f"motion_{axis}"] for axis in "xyz"], axis=0) if column == "motion" else scan[column]
    if ax is None:
        ax = plt.subplots(figsize=(9, 6), layout="constrained")[1]

    words = scan.words.get(column)
    colours: Colormap
    if words:
        colours, norm = ListedColormap([f"C{code}" for code in range(len(words))]), Normalize(-0.5, len(words) - 0.5)
    elif column == "displacement":
        end = limit or flat["displacement_range"]
        colours, norm = plt.get_cmap("RdBu_r"), Normalize(-end, end)
    else:
        known = values[np.isfinite(values)]
        low, high = np.percentile(known, [0.1, 99.9]) if len(known) else (0, 1)
        colours, norm = plt.get_cmap("YlOrRd"), Normalize(0 if column in LENGTHS else low, limit or high)

    is_changed = scan["status"] == Status.CHANGED
    rows = rows_to_draw(places, is_changed)
    dots = ax.scatter(
        places[rows, 0],
        places[rows, 1],
        c=values[rows],
        s=dot_area(ax, places, len(rows)),
        cmap=colours.with_extremes(bad=NOT_MEASURED),
        norm=norm,
        marker="s",
        linewidths=0,
        plotnonfinite=True,
        rasterized=True,
    )
    bar = ax.figure.colorbar(
        dots, ax=ax, shrink=0.7, label=f"{column} ({unit})" if column.endswith(LENGTHS) else column
    )
    if words:
        bar.set_ticks(range(len(words)), labels=words)
    if np.isnan(values[rows]).any():
        key = Patch(color=NOT_MEASURED, label="No vector" if column == "motion" else "Not measured")
        ax.legend(handles=[key], loc="lower right", fontsize="small")
    if column == "motion":
        draw_arrows(ax, places, flat["arrows"], (values > scan["motion_lod95"]) & is_changed, unit)
    ax.set(aspect="equal", xlabel=f"{flat['axes'][0]} ({unit})", ylabel=f"{flat['axes'][1]} ({unit})")
    ax.set_title(textwrap.fill(flat["description"], TITLE_WIDTH), loc="left", fontsize="medium")
    ax.ticklabel_format(useOffset=False, style="plain")
    return ax


def rows_to_draw(places: NDArray[np.float64], is_changed: NDArray[np.bool_]) -> NDArray[np.intp]:
    """A sample, with a sample of the changed points on top, so that thinning cannot hide a small change."""
    random = np.random.default_rng(0)
    layers = []
    for rows in (np.flatnonzero(~is_changed), np.flatnonzero(is_changed)):
        chosen = random.choice(rows, min(len(rows), MOST_DOTS), replace=False)
        layers.append(chosen[np.argsort(places[chosen, 2])])  # The nearest last
    return np.concatenate(layers)


def dot_area(ax: Axes, places: NDArray[np.float64], count: int) -> float:
    """In square points: enough for dots at random to leave no gaps in the map's box."""
    width, height = np.maximum(np.ptp(places[:, :2], axis=0), np.finfo(np.float32).tiny)
    box = ax.get_window_extent()
    points_per_unit = 0.8 * min(box.width / width, box.height / height) * 72 / ax.figure.dpi
    return float(max(12 * width * height * points_per_unit**2 / count, 1))


def draw_arrows(
    ax: Axes,
    places: NDArray[np.float64],
    arrows: NDArray[np.float64],
    has_moved: NDArray[np.bool_],
    unit: str,
) -> None:
    """One arrow per cell of a grid: that of the point nearest to its middle."""
    rows = np.flatnonzero(has_moved)
    if len(rows) == 0:
        return
    cell = np.ptp(places[:, :2], axis=0).max() / ARROWS_ACROSS
    cells, within = np.divmod(places[rows, :2] / cell, 1)
    order = np.argsort(np.linalg.norm(within - 0.5, axis=1))
    rows = rows[order[np.unique(cells[order], axis=0, return_index=True)[1]]]
    usual = float(f"{np.percentile(np.linalg.norm(arrows[rows], axis=1), 90):.1g}")
    field = ax.quiver(
        *places[rows, :2].T, *arrows[rows, :2].T, angles="xy", scale_units="xy", scale=usual / cell, width=0.003
    )
    ax.quiverkey(field, 0.95, 1.02, usual, f"{usual:g} {unit}", labelpos="W")
