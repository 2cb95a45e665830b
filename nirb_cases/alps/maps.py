"""One fine map of the model's box, and ways to put data and outlines on it."""

from functools import cache
from importlib.resources import files

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import griddata
from scipy.ndimage import gaussian_filter

from nirb_cases.alps import region

Y, X = region.centres(144, 192)  # columns 8.9 km wide


def extract(name: str) -> dict[str, np.ndarray]:
    """One of the built-in extracts in data_manifests/alps."""
    with (files("nirb_data") / "alps" / f"{name}.npz").open("rb") as file:
        return dict(np.load(file))


@cache
def elevation() -> np.ndarray:
    """ETOPO5 on (Y, X), in km above sea level."""
    etopo = extract("etopo5")
    x, y = region.project(*np.meshgrid(etopo["longitude"], etopo["latitude"]))
    return from_points(x.ravel(), y.ravel(), etopo["elevation"].ravel() / 1e3)


def from_points(x: np.ndarray, y: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Values at scattered points, interpolated linearly to (Y, X)."""
    return griddata((x, y), values, (X[None, :], Y[:, None]))


def smooth(field: np.ndarray, width: float) -> np.ndarray:
    """A map blurred by a Gaussian whose standard deviation is `width` km."""
    return gaussian_filter(field, (width / (Y[1] - Y[0]), width / (X[1] - X[0])))


def inside(outline: ArrayLike) -> np.ndarray:
    """1 where the map lies inside a polygon of (longitude, latitude), and 0 elsewhere.

    A point is inside if the line from it to the east crosses an odd number of edges.
    """
    x, y = region.project(*np.transpose(outline))
    next_x, next_y = np.roll(x, -1), np.roll(y, -1)
    crossings = np.zeros((len(Y), len(X)))
    for row, northing in enumerate(Y):
        cut = (y > northing) != (next_y > northing)
        along = (northing - y[cut]) / (next_y - y)[cut]
        crossings[row] = np.sum(x[cut] + along * (next_x - x)[cut] > X[:, None], axis=1)
    return crossings % 2


def cell_means(field: np.ndarray, ny: int, nx: int) -> np.ndarray:
    """Maps [..., Y, X] averaged over ny by nx equal cells that fill the box."""
    return means_around(field, *region.centres(ny, nx))


def means_around(field: np.ndarray, y: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Maps [..., Y, X] averaged over a cell around each point of an even grid."""
    return _overlap(y, Y) @ field @ _overlap(x, X).T


def _overlap(cells: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """The share [cell, column] of each cell that lies in each column, from their centres."""
    cell, column = cells[1] - cells[0], columns[1] - columns[0]
    edges = np.append(columns - column / 2, columns[-1] + column / 2)
    return np.diff(((edges - cells[:, None]) / cell + 0.5).clip(0, 1), axis=1)
