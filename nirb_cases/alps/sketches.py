"""Outlines and slabs that we drew ourselves, in degrees of (longitude, latitude).

They are sketches after the region's general geology, good to a few tens of km. They are not data,
and none was fitted to the topography.
"""

from dataclasses import dataclass

Line = list[tuple[float, float]]

# fmt: off
#: The Adriatic plate: inside the Periadriatic line, the Dinaric front and the Apennine front.
ADRIA: Line = [
    (7.4, 44.9), (7.6, 45.3), (8.0, 45.8), (8.7, 46.15), (10.2, 46.15), (11.1, 46.65),
    (11.7, 46.8), (13.0, 46.65), (14.8, 46.45), (14.6, 45.6), (15.3, 44.7), (16.5, 43.6),
    (18.5, 42.5), (19.4, 41.5), (19.3, 40.0), (17.0, 40.0), (15.5, 41.2), (14.0, 42.3),
    (13.0, 43.4), (11.5, 44.3), (9.8, 44.8), (8.8, 44.6), (7.6, 44.5),
]
#: Where basement crops out in the Alps: from Argentera past Mont Blanc and the Aar to the Tauern.
CRYSTALLINE_ALPS: Line = [
    (6.9, 44.1), (5.9, 44.8), (6.0, 45.3), (6.7, 46.1), (8.3, 46.85), (9.8, 47.0), (11.0, 47.3),
    (13.0, 47.4), (15.5, 47.5), (15.6, 46.5), (14.8, 46.45), (13.0, 46.6), (11.7, 46.7),
    (11.0, 46.3), (10.2, 46.05), (8.9, 45.95), (8.0, 45.55), (7.4, 45.1), (7.45, 44.2),
]
#: The ice at the last glacial maximum, for the built-in geometry.
LAST_ICE: Line = [
    (6.9, 44.1), (6.0, 44.4), (5.7, 45.1), (5.1, 45.7), (5.8, 46.1), (6.3, 46.8), (7.6, 47.25),
    (8.6, 47.65), (9.6, 48.05), (10.3, 47.8), (11.3, 48.0), (12.9, 48.1), (14.0, 47.85),
    (14.9, 47.5), (14.6, 46.6), (13.2, 46.15), (11.9, 45.95), (10.6, 45.45), (9.9, 45.7),
    (8.6, 45.7), (7.9, 45.4), (7.3, 45.0), (7.3, 44.2),
]
# fmt: on


@dataclass(frozen=True)
class Slab:
    """A plate that hangs into the mantle. It dips to the right of one who walks along `axis`."""

    axis: Line  # its middle, at AXIS_DEPTH
    dip: float  # degrees from the horizontal
    tip: float  # km: the depth at which it ends


AXIS_DEPTH = 100.0  # km
SLAB_THICKNESS = 80.0  # km
#: Placed by eye on the fast mantle in the tomography between 200 and 350 km.
SLABS = {
    "Alpine": Slab([(7.0, 45.1), (7.6, 46.0), (9.0, 46.5), (11.0, 46.8), (12.6, 46.9)], 70, 250),
    "Apennine": Slab([(9.8, 44.9), (11.6, 44.3), (12.9, 43.3), (13.7, 42.2)], 70, 340),
    "Dinaric": Slab([(19.2, 41.2), (18.0, 42.3), (16.4, 43.0)], 60, 240),
}
