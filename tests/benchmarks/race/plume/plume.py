"""Write and run one MODFLOW 6 model of a plume. Units are metres, days and grams.

Water flows east through a confined aquifer of 1000 by 500 m. A source leaks for two years, and the
concentration is saved once a year for eight. Every value is our choice.
"""

import sys

import numpy as np
from flopy import mf6

ROWS, COLUMNS, CELL, THICKNESS = 50, 100, 10.0, 20.0
GRADIENT, POROSITY, BULK_DENSITY = 0.002, 0.25, 2e6
YEAR, LEAK = 365.25, 100.0  # The leak is in grams a day.
SOURCE, WELL = (0, 27, 12), (0, 17, 65)  # Layer, row from the north, and column.


def add_grid(package, model):
    package(model, nrow=ROWS, ncol=COLUMNS, delr=CELL, delc=CELL, top=THICKNESS, botm=0.0)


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


def add_flow(simulation, conductivity, pumping):
    """Steady flow between two fixed heads, around an elliptical lens a twentieth as permeable."""
    flow = mf6.ModflowGwf(simulation, modelname="flow")
    add_solver(simulation, flow)
    add_grid(mf6.ModflowGwfdis, flow)
    row, column = np.indices((ROWS, COLUMNS))
    in_lens = ((column - 35) / 9) ** 2 + ((row - 29) / 4) ** 2 < 1
    mf6.ModflowGwfnpf(flow, k=np.where(in_lens, conductivity / 20, conductivity))
    east = 30.0
    west = east + GRADIENT * CELL * (COLUMNS - 1)
    heads = [((0, r, 0), west) for r in range(ROWS)]
    heads += [((0, r, COLUMNS - 1), east) for r in range(ROWS)]
    mf6.ModflowGwfic(flow, strt=east)
    mf6.ModflowGwfchd(flow, stress_period_data=heads)
    mf6.ModflowGwfwel(flow, stress_period_data=[(WELL, -pumping)])


def add_transport(simulation, dispersivity, retardation, half_life):
    """Advection, dispersion, linear sorption, and decay of what is dissolved."""
    transport = mf6.ModflowGwt(simulation, modelname="transport")
    add_solver(simulation, transport)
    add_grid(mf6.ModflowGwtdis, transport)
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
    mf6.ModflowGwtsrc(transport, stress_period_data={0: [(SOURCE, LEAK)], 2: [(SOURCE, 0.0)]})
    mf6.ModflowGwtoc(
        transport, concentration_filerecord="transport.ucn", saverecord=[("concentration", "last")]
    )


def main(conductivity, dispersivity, retardation, half_life, pumping):
    simulation = mf6.MFSimulation(exe_name="mf6", verbosity_level=0)
    mf6.ModflowTdis(simulation, time_units="days", nper=8, perioddata=[(YEAR, 12, 1.0)] * 8)
    add_flow(simulation, conductivity, pumping)
    add_transport(simulation, dispersivity, retardation, half_life)
    mf6.ModflowGwfgwt(simulation, exgmnamea="flow", exgmnameb="transport")
    simulation.write_simulation()
    finished, _ = simulation.run_simulation()
    if not finished:
        sys.exit("MODFLOW 6 did not finish. See mfsim.lst.")


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
