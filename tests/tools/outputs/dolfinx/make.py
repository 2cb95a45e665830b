"""Writes plate.xdmf with DOLFINx: a mesh, tags on its facets, and two fields at two times."""

import numpy as np
from dolfinx import fem, io, mesh
from mpi4py import MPI

plate = mesh.create_unit_square(MPI.COMM_WORLD, 2, 1)
plate.topology.create_connectivity(1, 2)
left = mesh.locate_entities_boundary(plate, 1, lambda x: np.isclose(x[0], 0))
u = fem.Function(fem.functionspace(plate, ("Lagrange", 1)), name="u")
k = fem.Function(fem.functionspace(plate, ("DG", 0)), name="k")
with io.XDMFFile(plate.comm, "plate.xdmf", "w", io.XDMFFile.Encoding.ASCII) as file:
    file.write_mesh(plate)
    file.write_meshtags(mesh.meshtags(plate, 1, left, np.full_like(left, 7)), plate.geometry)
    for time in (0.0, 2.0):
        for function in (u, k):
            function.interpolate(lambda x, time=time: time + x[0] + 10 * x[1])
            file.write_function(function, time)
