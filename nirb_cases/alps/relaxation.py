"""Viscous relaxation of any density structure under an initially flat free surface."""

from collections.abc import Sequence

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from nirb_cases.alps import spectral
from nirb_cases.alps.krylov import integrate
from nirb_cases.alps.stokes import OVERTURN, ConvergenceError, Stokes

YEAR = 365.25 * 86400  # s
FIELDS = {
    "topography": (("y", "x"), "m"),
    "uplift": (("y", "x"), "mm/yr"),
    "vx": (("depth", "y", "x"), "cm/yr"),
    "vy": (("depth", "y", "x"), "cm/yr"),
    "vz": (("depth", "y", "x"), "cm/yr"),
    "largest_horizontal_displacement": ((), "km"),
    "largest_vertical_displacement": ((), "km"),
}


def relax(
    density: ArrayLike,
    viscosity: ArrayLike,
    size: Sequence[float],
    years: float | Sequence[float],
    *,
    surface_load: ArrayLike = 0.0,
    gravity: float = 9.81,
    tolerance: float = 1e-5,
) -> xr.Dataset:
    """Let a box of viscous rock move under its own weight for `years`.

    Solves incompressible Stokes flow with free-slip walls and base, linearised about the given
    structure: K du/dt + G u = f for the displacement u, where G = -g d(rho)/dz acts on vertical
    displacement at the surface and at every density interface. Sideways transport of density and
    all transport of viscosity are left out, so trust the result only while the largest
    displacements, which it reports, are small beside the bodies in the model.

    Parameters
    ----------
    density
        In kg/m3 at cell centres, indexed [z, y, x] with z upward. No air layer.
    viscosity
        In Pa s, indexed alike.
    size
        (Lx, Ly, Lz) in m.
    years
        When to read the model. A list gives a dimension `time`, at little extra cost.
    surface_load
        A mass in kg/m2, indexed [y, x], that is put on the surface at the start, such as ice.
    gravity
        In m/s2.
    tolerance
        Relative accuracy of the displacement.

    Returns
    -------
    xarray.Dataset
        `topography` (m) and `uplift` (mm/yr) on (y, x); `vx`, `vy` and `vz` (cm/yr, vz upward) on
        (depth, y, x); the largest displacements (km); and the counts of `solves` and `iterations`.
        Coordinates are cell centres, in km from the south-west corner of the surface.

    Raises
    ------
    ValueError
        For shapes that differ, or a value that is not positive and finite.
    ConvergenceError
        A RuntimeError: the tolerance was not reached, or the structure overturned.
    """
    rho, eta = positive("density", density), positive("viscosity", viscosity)
    lengths, times = positive("size", size), positive("years", years)
    _check_shapes(rho, eta, lengths, times)
    if positive("gravity", gravity).ndim:
        raise ValueError(f"gravity must be one number, in m/s2; got {gravity}")
    on_top = np.asarray(surface_load, dtype=float)
    if on_top.shape not in ((), rho.shape[1:]) or not np.isfinite(on_top).all():
        raise ValueError(f"surface_load must be finite, with the shape {rho.shape[1:]} of a layer")
    if not 0 < tolerance < 1:
        raise ValueError(f"tolerance must lie between 0 and 1; got {tolerance}")

    # Units of the box's depth, the last time and the largest viscosity suit single precision.
    height, duration = lengths[2], times.max()
    grid = spectral.grid(rho.shape, tuple(lengths / height))
    to_weight = gravity * height * duration * YEAR / eta.max()
    weight = rho * to_weight
    force = load(grid, weight, on_top / height * to_weight)
    shift = 0.1 * np.sqrt(times.min() / duration)
    stiffness = -shift * np.diff(weight, axis=0, append=0) / grid.dz
    stokes = Stokes(grid, eta / eta.max(), stiffness)
    history = integrate(stokes, force, np.ravel(times) / duration, shift, tolerance)

    states = [
        _fields(grid, history.flow(u) * height, history.flow(v) * height / duration)
        for u, v in zip(history.displacement, history.velocity, strict=True)
    ]
    coords = {
        name: (name, (np.arange(cells) + 0.5) * length / cells / 1e3, {"units": "km"})
        for name, cells, length in zip(("x", "y", "depth"), rho.shape[::-1], lengths, strict=True)
    }
    result = xr.Dataset(
        {
            name: (("time", *dims), np.stack([state[name] for state in states]), {"units": units})
            for name, (dims, units) in FIELDS.items()
        },
        coords | {"time": ("time", np.ravel(times), {"units": "yr"})},
    ).assign(solves=len(history.basis), iterations=history.iterations)
    if not (result.largest_vertical_displacement < height / 1e3).all():
        raise ConvergenceError(OVERTURN)
    result.depth.attrs["positive"] = "down"
    return result if times.ndim else result.isel(time=0, drop=True)


def load(grid: spectral.Grid, weight: np.ndarray, pressure: ArrayLike = 0.0) -> np.ndarray:
    """The force f of a weight per volume, and of a pressure on the surface.

    Half of each cell's weight acts on its top face, and half on the face below.
    """
    anomaly = grid.to_modes(weight - weight[:, :1, :1])
    force = np.zeros((2, *weight.shape))
    force[0] -= anomaly / 2
    force[0, :-1] -= anomaly[1:] / 2
    pressure = np.broadcast_to(pressure, weight.shape[1:])
    force[0, -1] -= grid.to_modes(pressure - pressure[0, 0]) / grid.dz
    return force


def positive(name: str, value: ArrayLike) -> np.ndarray:
    """`value` as an array of floats, refused by name unless all are positive and finite."""
    try:
        array: np.ndarray = np.asarray(np.ma.asarray(value, dtype=float).filled(np.nan), order="C")
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be numeric: {error}") from error
    bad = ~(np.isfinite(array) & (array > 0))
    if bad.any():
        where = f" at index {np.argwhere(bad)[0].tolist()}" if array.ndim else ""
        raise ValueError(f"{name} must be positive and finite; got {array[bad][0]}{where}")
    return array


def _check_shapes(
    density: np.ndarray, viscosity: np.ndarray, size: np.ndarray, years: np.ndarray
) -> None:
    if density.shape != viscosity.shape:
        raise ValueError(f"density has shape {density.shape} but viscosity has {viscosity.shape}")
    if density.ndim != 3 or len(density) < 2 or density.size == 0:
        raise ValueError(
            "density and viscosity must be indexed [z, y, x], with at least 2 cells in z; "
            f"got shape {density.shape}"
        )
    if size.shape != (3,):
        raise ValueError(f"size must be (Lx, Ly, Lz) in m; got {size.tolist()}")
    if years.ndim > 1 or years.size == 0:
        raise ValueError(f"years must be a number or a list of numbers; got {years.tolist()}")


def _fields(
    grid: spectral.Grid, displacement: np.ndarray, velocity: np.ndarray
) -> dict[str, np.ndarray]:
    """The fields of one time, from flows in m and m/yr."""
    ux, uy, uz = grid.velocities(displacement)
    vx, vy, vz = 100 * grid.velocities(velocity)[:, ::-1]
    return {
        "topography": grid.to_cells(displacement[0, -1]),
        "uplift": 1e3 * grid.to_cells(velocity[0, -1]),
        "vx": vx,
        "vy": vy,
        "vz": vz,
        "largest_horizontal_displacement": np.hypot(ux, uy).max() / 1e3,
        "largest_vertical_displacement": np.abs(uz).max() / 1e3,
    }
