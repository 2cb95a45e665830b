"""The mesh of the aquifer's northern half, which stretches with the distance between the wells."""

from dataclasses import dataclass

import meshio
import numpy as np

#: The mesh ends at least this many well spacings from the wells.
REACH = 5.0


@dataclass(frozen=True)
class Mesh:
    """The nodes' positions in m, and the numbers of the nodes that have a role."""

    x: np.ndarray
    y: np.ndarray
    triangles: np.ndarray
    injector: int
    producer: int
    edge: np.ndarray


def doublet_mesh(spacing: float, cells: int) -> Mesh:
    """Halved squares between the wells, and cells that grow away from them.

    Every length is a multiple of ``spacing``. So all spacings give the same triangles, and a node
    keeps its place relative to the wells.
    """
    # A hyperbolic sine starts with the squares' own size, and then grows exponentially.
    bend = 0.16
    count = int(np.ceil(cells * bend * np.arcsinh(REACH / bend)))
    outward = bend * np.sinh(np.arange(1, count + 1) / (cells * bend))
    columns = np.concatenate(
        [-0.5 - outward[::-1], np.linspace(-0.5, 0.5, cells + 1), 0.5 + outward]
    )
    x, y = np.meshgrid(spacing * columns, spacing * np.append(0, outward))

    node = np.arange(x.size).reshape(x.shape)
    south_west, south_east = node[:-1, :-1].ravel(), node[:-1, 1:].ravel()
    north_west, north_east = node[1:, :-1].ravel(), node[1:, 1:].ravel()
    lower = np.column_stack([south_west, south_east, north_east])
    upper = np.column_stack([south_west, north_east, north_west])
    edge = np.unique(np.concatenate([node[:, 0], node[-1], node[:, -1]]))
    return Mesh(x.ravel(), y.ravel(), np.vstack([lower, upper]), count, count + cells, edge)


def write_for_opengeosys(mesh: Mesh) -> None:
    """Write the aquifer, and a small mesh for each place that has a source or a condition."""
    points = np.column_stack([mesh.x, mesh.y, np.zeros_like(mesh.x)])
    meshio.write_points_cells("aquifer.vtu", points, {"triangle": mesh.triangles})
    places = {"injector": [mesh.injector], "producer": [mesh.producer], "edge": list(mesh.edge)}
    for name, nodes in places.items():
        vertices = {"vertex": np.arange(len(nodes))[:, None]}
        in_aquifer = {"bulk_node_ids": np.array(nodes, np.uint64)}
        meshio.write_points_cells(f"{name}.vtu", points[nodes], vertices, in_aquifer)
