"""One run: make the mesh, let OpenGeoSys solve, and gather what the decision needs.

Usage: python run.py doublet.prj. It writes result.nc, and knows nothing of surrogates.
"""

import sys
from dataclasses import dataclass
from xml.etree import ElementTree

import meshio
import netCDF4
import numpy as np
import ogs
from mesh import Mesh, doublet_mesh, write_for_opengeosys

YEAR = 365.25 * 86400  # s
WELL_RADIUS = 0.1  # m
VTK_TRIANGLE = 5


@dataclass(frozen=True)
class Project:
    """The numbers in an OpenGeoSys project file, so that none is written down twice."""

    xml: ElementTree.Element

    def parameter(self, name: str) -> float:
        return self._number(f"parameters/parameter[name='{name}']/value")

    def rock(self, name: str) -> float:
        return self._number(f"media/medium/properties/property[name='{name}']/value")

    def water(self, name: str, entry: str = "value") -> float:
        return self._number(f".//phase[type='AqueousLiquid']//property[name='{name}']//{entry}")

    def viscosity(self, temperature: float) -> float:
        warmer = temperature - self.water("viscosity", "reference_condition")
        factor = 1 + self.water("viscosity", "slope") * warmer
        return self.water("viscosity", "reference_value") * factor

    def _number(self, path: str) -> float:
        (entry,) = self.xml.findall(path)
        return float(str(entry.text))


def read_solution() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The output times in s, and the temperature and the pressure at each time and node."""
    outputs = ElementTree.parse("doublet.pvd").findall(".//DataSet")
    times = np.array([float(output.attrib["timestep"]) for output in outputs])
    steps = [meshio.read(output.attrib["file"]).point_data for output in outputs]
    return times, np.array([s["T"] for s in steps]), np.array([s["p"] for s in steps])


def pressure_into_well(project: Project) -> float:
    """How much higher the pressure is in the injector than at its node, in Pa.

    A well is far thinner than a cell. Its node has the pressure that radial flow would have at 0.2
    cells from it (Peaceman, 1978), so we add the loss over the rest of the way, in cold water.
    """
    cell = project.parameter("spacing") / project.parameter("cells")
    viscosity = project.viscosity(project.parameter("injection_temperature"))
    conductance = 2 * np.pi * project.rock("permeability") * project.parameter("thickness")
    return project.parameter("rate") * viscosity / conductance * np.log(0.2 * cell / WELL_RADIUS)


def mean_power(project: Project, times: np.ndarray, produced: np.ndarray) -> float:
    """The heat that the plant takes from the water, averaged over the times, in W."""
    capacity = project.water("density") * project.water("specific_heat_capacity")
    cooling = np.trapezoid(produced - project.parameter("injection_temperature"), times) / times[-1]
    return float(capacity * project.parameter("rate") * cooling)


def write_result(mesh: Mesh, years: np.ndarray, fields: dict[str, tuple]) -> None:
    """Write fields, each given as its dimensions, values and units, with the mesh as in VTK."""
    count = len(mesh.triangles)
    coordinates = {
        "time": (("time",), years, "years"),
        "x": (("node",), mesh.x, "m"),
        "y": (("node",), mesh.y, "m"),
        "mesh_connectivity": (("mesh_entry",), mesh.triangles.ravel(), ""),
        "mesh_offsets": (("mesh_offset",), 3 * np.arange(count + 1), ""),
        "mesh_cell_types": (("mesh_cell",), np.full(count, VTK_TRIANGLE, np.uint8), ""),
    }
    with netCDF4.Dataset("result.nc", "w") as file:
        file.coordinates = " ".join(coordinates)
        for (dimension,), values, _ in coordinates.values():
            if dimension not in file.dimensions:
                file.createDimension(dimension, len(values))
        for name, (dimensions, values, units) in (coordinates | fields).items():
            variable = file.createVariable(name, np.asarray(values).dtype, dimensions)
            variable[...] = values
            if units:
                variable.units = units


def main(project_file: str) -> None:
    project = Project(ElementTree.parse(project_file).getroot())
    mesh = doublet_mesh(project.parameter("spacing"), int(project.parameter("cells")))
    write_for_opengeosys(mesh)
    if ogs.cli.ogs(project_file, l="warn") != 0:
        sys.exit("OpenGeoSys failed.")

    times, temperature, pressure = read_solution()
    produced = temperature[:, mesh.producer]
    # The pumps start just after time 0, so the pressure jumps there. We keep the later times.
    rise = pressure[1:] - pressure[0]
    in_injector = rise[:, mesh.injector].max() + pressure_into_well(project)
    fields = {
        "temperature": (("time", "node"), temperature[1:], "degC"),
        "pressure": (("time", "node"), rise / 1e6, "MPa"),
        "production_temperature": (("time",), produced[1:], "degC"),
        "injection_pressure": ((), in_injector / 1e6, "MPa"),
        "power": ((), mean_power(project, times, produced) / 1e6, "MW"),
    }
    write_result(mesh, times[1:] / YEAR, fields)


if __name__ == "__main__":
    main(sys.argv[1])
