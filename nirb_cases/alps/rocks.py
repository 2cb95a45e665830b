"""The densities and viscosities of the rock units, and of the cells that they share."""

from dataclasses import asdict, dataclass

import numpy as np

from nirb_cases.alps.relaxation import positive

ETA_CRUST = 1e22  # Pa s
#: Each mean is the arithmetic mean of some function of viscosity: that function and its inverse.
MEANS: dict[str, tuple[np.ufunc, np.ufunc]] = {
    "arithmetic": (np.positive, np.positive),
    "geometric": (np.log, np.exp),
    "harmonic": (np.reciprocal, np.reciprocal),
}


@dataclass(frozen=True)
class Rocks:
    """Densities in kg/m3 and viscosities in Pa s. The defaults are the reference model's.

    All are our choice. Adria's crust is denser than Europe's by `adria_excess`, and slabs have
    the lithosphere's viscosity.
    """

    rho_sediments: float = 2650.0
    rho_upper_crust: float = 2800.0
    rho_lower_crust: float = 2950.0
    rho_lithosphere: float = 3340.0
    rho_slab: float = 3320.0
    rho_asthenosphere: float = 3300.0
    eta_lithosphere: float = 1e22
    eta_asthenosphere: float = 2e20
    adria_excess: float = 80.0

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            if name != "adria_excess":
                positive(name, value)

    def density(self, fractions: np.ndarray) -> np.ndarray:
        """The mean density of cells with these fractions [unit, ...] of `geometry.UNITS`."""
        europe = np.array([self.rho_upper_crust, self.rho_lower_crust])
        mantle = [self.rho_lithosphere, self.rho_slab, self.rho_asthenosphere]
        units = np.array([self.rho_sediments, *europe, *(europe + self.adria_excess), *mantle])
        return np.tensordot(units, fractions, axes=1)

    def viscosity(self, fractions: np.ndarray, mean: str = "geometric") -> np.ndarray:
        """One viscosity for each cell. No mean is exact, and all agree as the cells shrink."""
        if mean not in MEANS:
            raise ValueError(f"viscosity_mean must be one of {', '.join(MEANS)}; got {mean!r}")
        units = np.array([ETA_CRUST] * 5 + [self.eta_lithosphere] * 2 + [self.eta_asthenosphere])
        function, inverse = MEANS[mean]
        return inverse(np.tensordot(function(units), fractions, axes=1))
