"""Write the Alpine structure as the markers that LaMEM starts from.

LaMEM carries rock on markers: points that move with the flow, each of one phase. Phase 0 is air,
and the others are `geometry.UNITS` in order, as alps.dat numbers them.
"""

from pathlib import Path

import numpy as np
from scipy.interpolate import interpn

from nirb_cases.alps import maps, region
from nirb_cases.alps.geometry import UNITS
from nirb_cases.alps.structure import SLAB_DEPTHS, structure

# The edges of the cells of alps.dat, in km.
X_EDGES = np.linspace(region.WEST, region.EAST, 33)
Y_EDGES = np.linspace(region.SOUTH, region.NORTH, 33)
Z_EDGES = np.interp(np.arange(33), [0, 12, 16, 32], [-400, -120, -60, 20])
PER_SIDE = 3  # markers along each side of a cell
PHASES = {unit: phase for phase, unit in enumerate(("air", *UNITS))}


def positions(seed: int) -> list[np.ndarray]:
    """z, y and x in km. Each cell is cut into 27 parts, with a marker anywhere in each."""
    random = np.random.default_rng(seed)
    edges = (Z_EDGES, Y_EDGES, X_EDGES)
    parts = np.indices([PER_SIDE * (len(axis) - 1) for axis in edges]).reshape(3, -1)
    in_cells = (parts + random.random(parts.shape)) / PER_SIDE
    return [
        np.interp(i, np.arange(len(axis)), axis) for i, axis in zip(in_cells, edges, strict=True)
    ]


def phases(z: np.ndarray, y: np.ndarray, x: np.ndarray, geometry: str) -> np.ndarray:
    """The phase at each point."""
    model = structure(geometry)
    depth = -z
    y, x = y.clip(maps.Y[0], maps.Y[-1]), x.clip(maps.X[0], maps.X[-1])
    basement, mid_crust, moho, lab, adria = (
        interpn((maps.Y, maps.X), surface, (y, x)) for surface in (*model.interfaces, model.adria)
    )
    slab = interpn((SLAB_DEPTHS, maps.Y, maps.X), model.slabs, (depth.clip(min=0), y, x))
    first_that_holds = {
        "air": depth < 0,
        "sediments": depth < basement,
        "adriatic_upper_crust": (depth < mid_crust) & (adria > 0.5),
        "upper_crust": depth < mid_crust,
        "adriatic_lower_crust": (depth < moho) & (adria > 0.5),
        "lower_crust": depth < moho,
        "lithosphere": depth < lab,
        "slab": slab > 0.5,
    }
    numbers = [PHASES[unit] for unit in first_that_holds]
    return np.select(list(first_that_holds.values()), numbers, PHASES["asthenosphere"])


def write(folder: Path, geometry: str, seed: int) -> None:
    """Write the file that LaMEM reads on one process.

    It holds big-endian doubles: -1, the number of markers, and then x, y, z, phase and
    temperature of each. Nothing here depends on temperature.
    """
    z, y, x = positions(seed)
    table = np.column_stack([x, y, z, phases(z, y, x, geometry), np.zeros_like(z)])
    numbers = np.concatenate([[-1, len(table)], table.ravel()])
    numbers.astype(">f8").tofile(folder / f"{geometry}-{seed}.00000000.dat")
