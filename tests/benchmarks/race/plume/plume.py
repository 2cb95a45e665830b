"""Write and run one MODFLOW 6 model of a plume. Units are metres, days and grams.

Water flows east through a confined aquifer of 1000 by 500 m. A source leaks for two years, and the
concentration is saved once a year for eight. Every value is our choice.
"""

import sys

import numpy as np
from flopy import mf6

WIDTH, LENGTH, THICKNESS = 500.0, 1000.0, 20.0
GRADIENT, POROSITY, BULK_DENSITY = 0.002, 0.25, 2e6
YEAR, LEAK = 365.25, 100.0  # The leak is in grams a day.
SOURCE, WELL, LENS = (275, 125), (175, 655), (295, 355)  # From the north, and from the west.


def shape(cell):
    return round(WIDTH / cell), round(LENGTH / cell)


def index(place, cell):
    """Layer, row and column."""
    return 0, int(place[0] / cell), int(place[1] / cell)


def add_grid(package, model, cell):
    rows, columns = shape(cell)
    package(model, nrow=rows, ncol=columns, delr=cell, delc=cell, top=THICKNESS, botm=0.0)


def add_solver(simulation, model):
    solver = mf6.ModflowIms(
        simulation,
        filename=f"{model.name}.ims",
        linear_acceleration="bicgstab",
        outer_maximum=100,
        inner_maximum=300,
        outer_dvclose=1e-6,
        inner_dvclose=1e-7,
    )
    simulation.register_ims_package(solver, [model.name])


def add_flow(simulation, cell, conductivity, pumping):
    """Steady flow between two fixed heads, around an elliptical lens a twentieth as permeable."""
    flow = mf6.ModflowGwf(simulation, modelname="flow")
    add_solver(simulation, flow)
    add_grid(mf6.ModflowGwfdis, flow, cell)
    rows, columns = shape(cell)
    south, eastwards = (np.indices((rows, columns)) + 0.5) * cell
    in_lens = ((eastwards - LENS[1]) / 90) ** 2 + ((south - LENS[0]) / 40) ** 2 < 1
    mf6.ModflowGwfnpf(flow, k=np.where(in_lens, conductivity / 20, conductivity))
    east = 30.0
    west = east + GRADIENT * cell * (columns - 1)
    heads = [((0, r, 0), west) for r in range(rows)]
    heads += [((0, r, columns - 1), east) for r in range(rows)]
    mf6.ModflowGwfic(flow, strt=east)
    mf6.ModflowGwfchd(flow, stress_period_data=heads)
    mf6.ModflowGwfwel(flow, stress_period_data=[(index(WELL, cell), -pumping)])


def add_transport(simulation, cell, dispersivity, retardation, half_life):
    """Advection, dispersion, linear sorption, and decay of what is dissolved."""
    transport = mf6.ModflowGwt(simulation, modelname="transport")
    add_solver(simulation, transport)
    add_grid(mf6.ModflowGwtdis, transport, cell)
    mf6.ModflowGwtic(transport, strt=0.0)
    mf6.ModflowGwtadv(transport, scheme="tvd")
    mf6.ModflowGwtdsp(transport, xt3d_off=True, alh=dispersivity, ath1=dispersivity / 10)
    mf6.ModflowGwtmst(
        transport,
        porosity=POROSITY,
        sorption="linear",
        bulk_density=BULK_DENSITY,
        distcoef=(retardation - 1) * POROSITY / BULK_DENSITY,
        first_order_decay=True,
        decay=np.log(2) / (half_life * YEAR),
        decay_sorbed=0.0,
    )
    mf6.ModflowGwtssm(transport)
    source = index(SOURCE, cell)
    mf6.ModflowGwtsrc(transport, stress_period_data={0: [(source, LEAK)], 2: [(source, 0.0)]})
    mf6.ModflowGwtoc(
        transport, concentration_filerecord="transport.ucn", saverecord=[("concentration", "last")]
    )


def main(conductivity, dispersivity, retardation, half_life, pumping, cell=10.0):
    simulation = mf6.MFSimulation(exe_name="mf6", verbosity_level=0)
    mf6.ModflowTdis(simulation, time_units="days", nper=8, perioddata=[(YEAR, 12, 1.0)] * 8)
    add_flow(simulation, cell, conductivity, pumping)
    add_transport(simulation, cell, dispersivity, retardation, half_life)
    mf6.ModflowGwfgwt(simulation, exgmnamea="flow", exgmnameb="transport")
    simulation.write_simulation()
    finished, _ = simulation.run_simulation()
    if not finished:
        sys.exit("MODFLOW 6 did not finish. See mfsim.lst.")


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
