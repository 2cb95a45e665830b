"""Writes checkpoint.xdmf with legacy FEniCS, on two processes: three fields at two times."""

import dolfin
import numpy as np

plate = dolfin.UnitSquareMesh(3, 2)
spaces = {
    "u": dolfin.FunctionSpace(plate, "CG", 1),
    "k": dolfin.FunctionSpace(plate, "DG", 0),
    "v": dolfin.VectorFunctionSpace(plate, "CG", 2),
}
with dolfin.XDMFFile("checkpoint.xdmf") as file:
    for time in (0.0, 2.0):
        for name, space in spaces.items():
            function = dolfin.Function(space)
            values = time + space.tabulate_dof_coordinates() @ np.array([1, 10])
            if name == "v":
                values[1::2] *= -1
            function.vector().set_local(values)
            function.vector().apply("insert")
            file.write_checkpoint(function, name, time, append=(time, name) != (0, "u"))
