"""Exact solutions for two wells in an endless aquifer, with water of one viscosity."""

import numpy as np
from numpy.typing import ArrayLike


def pressure_rise(
    x: ArrayLike, y: ArrayLike, spacing: float, rate: float, transmissivity: float
) -> np.ndarray:
    """The pressure in Pa that an injector at x = -spacing / 2 and a producer opposite it add.

    Each well's pressure falls with the logarithm of the distance from it. ``transmissivity`` is
    permeability times thickness over viscosity, in m³/(Pa s), and ``rate`` is in m³/s.
    """
    from_injector = np.hypot(np.add(x, spacing / 2), y)
    from_producer = np.hypot(np.subtract(x, spacing / 2), y)
    return rate / (2 * np.pi * transmissivity) * np.log(from_producer / from_injector)


def breakthrough_time(
    spacing: float, rate: float, thickness: float, capacity_ratio: float
) -> float:
    """When a sharp cold front reaches the producer, in s, if there is no regional flow.

    ``capacity_ratio`` is the heat capacity of a volume of wet rock over that of water.
    """
    return capacity_ratio * np.pi * thickness * spacing**2 / (3 * rate)


def cold_share(time_over_breakthrough: ArrayLike) -> np.ndarray:
    """The share of the produced water that is cold, with no conduction and no regional flow.

    The streamlines are arcs of circles. The one that leaves the injector at an angle θ to the line
    of the wells takes 3 (1 - θ cot θ) / sin²θ times as long as the straight one. By then all
    those inside it have arrived, and they carry the share θ / π of the flow.
    """
    angle = np.linspace(1e-3, np.pi - 1e-3, 4000)
    delay = 3 * (1 - angle / np.tan(angle)) / np.sin(angle) ** 2
    return np.interp(np.asarray(time_over_breakthrough), delay, angle / np.pi, left=0)
