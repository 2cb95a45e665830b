"""Problems with known answers, for the Stokes solver of the Alpine studies."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import expm

from nirb_cases.alps import relax, spectral
from nirb_cases.alps.ice import ICE_AGE, rebound
from nirb_cases.alps.relaxation import YEAR, load
from nirb_cases.alps.stokes import Stokes

#: Crameri et al. (2012), case 1, from the base up: (thickness in m, viscosity in Pa s).
STIFF_LID = ((600e3, 1e21), (100e3, 1e23))
UNIFORM = ((700e3, 1e21),)
WAVELENGTH, DENSITY, GRAVITY = 2800e3, 3300.0, 10.0

Layers = Sequence[tuple[float, float]]


def analytic_relaxation_time(
    layers: Layers, wavelength: float = WAVELENGTH, no_slip: bool = False
) -> float:
    """The e-folding time in years of a sinusoidal surface over layers of one density.

    The vertical and horizontal velocity and the normal and shear stress are continuous, and obey
    a linear equation in z. Its matrix exponential carries them from the base to the surface.
    """
    k, reference = 2 * np.pi / wavelength, layers[0][1]
    # Two independent states (w, u, normal, shear) of the base; stresses are over k * reference.
    states = np.eye(4)[:, [2, 3] if no_slip else [1, 2]]
    for thickness, viscosity in layers:
        eta = viscosity / reference
        slope = np.array([[0, -1, 0, 0], [1, 0, 0, 1 / eta], [0, 0, 0, -1], [0, 4 * eta, 1, 0]])
        states = expm(slope * k * thickness) @ states
    w, _, normal, _ = states @ [states[3, 1], -states[3, 0]]  # no shear on the surface
    return float(k * reference * normal / w / (DENSITY * GRAVITY) / YEAR)


def numerical_relaxation_time(layers: Layers, nz: int, nx: int) -> float:
    """The same time from `relax`, on a free-slip base.

    The surface starts flat, so a faint density anomaly pulls it towards a sinusoid. The uplift
    decays at the rate at which that sinusoid would relax.
    """
    viscosity, size = _layered_box(layers, nz, nx)
    density = np.full(viscosity.shape, DENSITY)
    density[-1] += 1e-3 * np.cos(np.pi * (np.arange(nx) + 0.5) / nx)
    run = relax(density, viscosity, size, years=[5e3, 15e3], gravity=GRAVITY)
    early, late = run.uplift.values[:, 0, 0]
    return float(10e3 / np.log(early / late))


def analytic_rebound(layers: Layers, ice: float) -> float:
    """Today's uplift in mm/yr under the crest of a sinusoidal load of `ice` kg/m2.

    Under a lasting load the surface sinks by (ice / density)(1 - exp(-t / tau)). Taking the load
    away is the same as adding its opposite.
    """
    tau = analytic_relaxation_time(layers)
    began, ended = np.exp(-np.array(ICE_AGE) / tau)
    return float(1e3 * ice / DENSITY * (ended - began) / tau)


def numerical_rebound(layers: Layers, ice: float, nz: int, nx: int) -> float:
    """The same uplift from `rebound`."""
    viscosity, size = _layered_box(layers, nz, nx)
    wave = np.cos(np.pi * (np.arange(nx) + 0.5) / nx)
    density = np.full(viscosity.shape, DENSITY)
    flow = rebound(density, viscosity, size, ice * wave[None], gravity=GRAVITY)
    return float(flow.uplift[0, 0] / wave[0])


def _layered_box(layers: Layers, nz: int, nx: int) -> tuple[np.ndarray, tuple[float, ...]]:
    """The viscosity [z, y, x] and the size of a box that is half a wavelength wide."""
    thickness, viscosity = np.transpose(layers)
    z = (np.arange(nz) + 0.5) * thickness.sum() / nz
    profile = viscosity[np.searchsorted(thickness.cumsum(), z)]
    size = (WAVELENGTH / 2, 100e3, thickness.sum())
    return np.broadcast_to(profile[:, None, None], (nz, 1, nx)), size


def solcx_exact(x: np.ndarray, z: np.ndarray, contrast: float) -> np.ndarray:
    """SolCx's (vx, vz) on [z, x]: density -sin(pi z) cos(pi x) in a free-slip unit square.

    The viscosity is 1 left of x = 1/2 and `contrast` right of it. With vx = f(x) cos(pi z) and
    vz = -f'(x) sin(pi z) / pi, each half has eta (d2/dx2 - pi^2)^2 f = -pi^2 sin(pi x).
    """
    eta = (1.0, contrast)

    def derivative(order: int, at: np.ndarray | float, side: int) -> np.ndarray:
        """Of f: the four free solutions and the forced one, over pi to the power `order`."""
        s = np.pi * np.asarray(at)
        rise, fall = np.exp(s), (-1) ** order * np.exp(-s)
        forced = -np.sin(s + order * np.pi / 2) / (4 * np.pi**2 * eta[side])
        terms = np.zeros((*s.shape, 9))
        terms[..., 4 * side : 4 * side + 4] = np.stack(
            [rise, (s + order) * rise, fall, (s - order) * fall], axis=-1
        )
        terms[..., 8] = forced
        return terms

    def matched(side: int) -> np.ndarray:
        """Both velocities and both tractions at the jump."""
        f, f1, f2, f3 = (derivative(order, 0.5, side) for order in range(4))
        return np.stack([f, f1, eta[side] * (f2 + f), eta[side] * (f3 - 3 * f1)])

    walls = [derivative(order, side, side) for side in (0, 1) for order in (0, 2)]
    conditions = np.vstack([walls, matched(0) - matched(1)])
    weights = np.append(np.linalg.solve(conditions[:, :8], -conditions[:, 8]), 1)
    f, slope = (
        np.where(x < 0.5, derivative(order, x, 0) @ weights, derivative(order, x, 1) @ weights)
        for order in (0, 1)
    )
    return np.stack([np.outer(np.cos(np.pi * z), f), -np.outer(np.sin(np.pi * z), slope)])


def solcx_error(cells: int, contrast: float) -> float:
    """The solver's relative L2 error in SolCx's velocity, on `cells` by `cells`."""
    centres = (np.arange(cells) + 0.5) / cells
    density = -np.outer(np.sin(np.pi * centres), np.cos(np.pi * centres))[:, None]
    viscosity = np.broadcast_to(np.where(centres < 0.5, 1.0, contrast), density.shape)
    stiffness = np.zeros_like(density)
    stiffness[-1] = 1e9 * contrast  # a surface this hard to lift is a free-slip lid
    grid = spectral.grid(density.shape, (1.0, 1.0, 1.0))
    flow, _ = Stokes(grid, viscosity, stiffness).solve(load(grid, density), 1e-7)
    exact = solcx_exact(centres, centres, contrast)
    return float(np.linalg.norm(grid.velocities(flow)[::2, :, 0] - exact) / np.linalg.norm(exact))


def airy_ratio(width: float, cells: int = 32) -> float:
    """Relief over Airy's, for a crust whose thickness varies as half a cosine across `width` m.

    A stiff plate floats on a weak mantle, so the surface settles long before the root can flow.
    """
    crust, mantle, depth = 2800.0, 3300.0, 400e3
    root = 1e3 * np.cos(np.pi * (np.arange(cells) + 0.5) / cells)
    tops = depth * np.arange(cells)[::-1, None, None] / cells
    density = mantle + (crust - mantle) * ((31e3 + root - tops) * cells / depth).clip(0, 1)
    viscosity = np.broadcast_to(np.where(tops < 50e3, 1e24, 1e20), density.shape)
    run = relax(density, viscosity, (width, width, depth), 0.27e6)
    return float(run.topography[0, 0] / (root[0] * (mantle - crust) / mantle))
