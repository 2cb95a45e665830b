"""Runs MODFLOW 6 on four kinds of grid. Water flows from a head of 10 m to one of 5.5 m.

The northern row is inactive. On the plain grid, the water brings salt.
"""

import numpy as np
from flopy import mf6
from flopy.utils.gridutil import get_disu_kwargs

X, Y = np.array([0, 10, 20, 40, 60.0]), np.array([15, 10, 5, 0.0])
ACTIVE = np.ones((2, 3, 4), int) * np.array([0, 1, 1])[:, None]
COMMON = {"nlay": 2, "top": 0, "botm": [-10, -30], "xorigin": 1000, "yorigin": 500}
ROWS = {"nrow": 3, "ncol": 4, "delr": np.diff(X), "delc": 5, "idomain": ACTIVE, **COMMON}
VERTICES = [(5 * i + j, x, y) for i, y in enumerate(Y) for j, x in enumerate(X)]
CELLS = [
    (4 * i + j, X[j : j + 2].mean(), Y[i] - 2.5, 4, *(5 * i + j + np.array([0, 1, 6, 5])))
    for i, j in np.ndindex(3, 4)
]


def add_vertex_grid(model):
    active = ACTIVE.reshape(2, 12)
    mf6.ModflowGwfdisv(model, ncpl=12, vertices=VERTICES, cell2d=CELLS, idomain=active, **COMMON)


def add_unstructured_grid(model):
    grid = get_disu_kwargs(2, 3, 4, np.diff(X), -np.diff(Y), 0, [-10, -30])
    cells = [(number, *cell[1:]) for number, cell in enumerate(2 * CELLS)]
    grid |= {"nvert": len(VERTICES), "vertices": VERTICES, "cell2d": cells}
    mf6.ModflowGwfdisu(model, idomain=ACTIVE.ravel(), xorigin=1000, yorigin=500, **grid)


def add_salt(simulation):
    salt = mf6.ModflowGwt(simulation, modelname="salt")
    solver = mf6.ModflowIms(simulation, filename="salt.ims", linear_acceleration="bicgstab")
    simulation.register_ims_package(solver, ["salt"])
    mf6.ModflowGwtdis(salt, **ROWS)
    mf6.ModflowGwtic(salt, strt=0)
    mf6.ModflowGwtadv(salt)
    mf6.ModflowGwtmst(salt, porosity=0.3)
    mf6.ModflowGwtssm(salt, sources=[("chd", "AUX", "c")])
    saved = [("CONCENTRATION", "ALL")]
    mf6.ModflowGwtoc(salt, concentration_filerecord="salt.ucn", saverecord=saved)
    mf6.ModflowGwfgwt(simulation, exgmnamea="flow", exgmnameb="salt")


for kind in ("plain", "rotated", "vertices", "unstructured"):
    simulation = mf6.MFSimulation(sim_ws=kind)
    mf6.ModflowTdis(simulation, time_units="days", perioddata=[(20, 2, 1)])
    mf6.ModflowIms(simulation, inner_dvclose=1e-10, outer_dvclose=1e-9)
    flow = mf6.ModflowGwf(simulation, modelname="flow")
    ends = [
        ((k, i, j), *end) for k in (0, 1) for i in (1, 2) for j, *end in ((0, 10, 1), (3, 5.5, 0))
    ]
    if kind == "vertices":
        add_vertex_grid(flow)
        ends = [((k, 4 * i + j), *end) for (k, i, j), *end in ends]
    elif kind == "unstructured":
        add_unstructured_grid(flow)
        ends = [((12 * k + 4 * i + j,), *end) for (k, i, j), *end in ends]
    else:
        mf6.ModflowGwfdis(flow, angrot=90 if kind == "rotated" else 0, **ROWS)
    mf6.ModflowGwfic(flow, strt=5)
    mf6.ModflowGwfnpf(flow, k=10)
    mf6.ModflowGwfchd(flow, pname="chd", auxiliary="c", stress_period_data=ends)
    mf6.ModflowGwfoc(flow, head_filerecord="flow.hds", saverecord=[("HEAD", "ALL")])
    if kind == "plain":
        add_salt(simulation)
    simulation.write_simulation()
    simulation.run_simulation()
