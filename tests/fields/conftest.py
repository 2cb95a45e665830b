import numpy as np
import pytest
import xarray as xr

import nirb_core as nirb

PARAMETERS = (nirb.Parameter("spacing", 300, 700, units="m"), nirb.Parameter("rate", 1, 2))


def labels(parameters, design):
    """The coordinates of a snapshot set."""
    return {p.name: ("sample", design[p.name].to_numpy(), p.attrs) for p in parameters}


def _doublet(design):
    """A cold spot around a well, on a mesh of quadrilaterals that stretches with the spacing."""
    runs = xr.Dataset(coords=labels(PARAMETERS, design))
    along, across = (a.ravel() for a in np.meshgrid(np.linspace(0, 1, 41), np.linspace(0, 1, 6)))
    x = np.array([np.interp(along, [0, 0.5, 1], [0, s, 1000]) for s in design["spacing"]])
    first = (41 * np.arange(5)[:, None] + np.arange(40)).ravel()
    runs = runs.assign_coords(
        x=(("sample", "node"), x, {"units": "m"}),
        y=("node", 200 * across, {"units": "m"}),
        z=("node", 0 * across),
        time=("time", [1.0, 2, 3, 4], {"units": "years"}),
        well_time=("well_time", np.linspace(0, 4, 9), {"units": "years"}),
        mesh_connectivity=("mesh_entry", (first[:, None] + [0, 1, 42, 41]).ravel()),
        mesh_offsets=("mesh_offset", 4 * np.arange(201)),
        mesh_cell_types=("mesh_cell", np.full(200, 9)),
    )
    cooling = np.exp(-(((runs.x - runs.spacing) / 150) ** 2) - (runs.y / 200) ** 2)
    fields = {
        "T": (350 - 5 * runs.rate * runs.time * cooling, "K"),
        "p": (1e6 * runs.rate * runs.x / 1000, "Pa"),
        "produced": (350 - runs.rate * runs.well_time * 500 / runs.spacing, "K"),
        "power": (runs.rate * runs.spacing**0.5, "MW"),
    }
    for name, (field, units) in fields.items():
        runs[name] = field.transpose("sample", ...).drop_attrs(deep=False).assign_attrs(units=units)
    return runs


@pytest.fixture(scope="session")
def doublet():
    return _doublet(nirb.latin_hypercube(PARAMETERS, 20))


@pytest.fixture(scope="session")
def unseen():
    return _doublet(nirb.random_design(PARAMETERS, 5))


@pytest.fixture(scope="session")
def model(doublet):
    return nirb.fit(doublet)


@pytest.fixture(scope="session")
def scaled():
    """Make a surrogate of a map times ``a``, quickly: a line through six runs."""

    def make(field, **keywords):
        a = xr.DataArray(np.linspace(1, 2, 6), dims="sample")
        runs = (a * field).assign_coords(a=a)
        quick = {"regressor": "polynomial", "settings": {"degree": 1}, "transform": "none"}
        return nirb.fit(runs, **quick | keywords)

    return make
