import struct

import meshio
import numpy as np
import pytest

from nirb_tools import read

POINTS = np.array([[0, 0], [2.0, 0], [2, 1], [0, 1], [3, 0]])
CELLS = [("quad", np.array([[0, 1, 2, 3]])), ("triangle", np.array([[1, 4, 2]]))]


def meshio_series(name, times):
    with meshio.xdmf.TimeSeriesWriter(name) as writer:
        writer.write_points_cells(POINTS, CELLS)
        for time in times:
            writer.write_data(time, point_data={"T": time + POINTS[:, 0]})


def test_meshios_series_gives_its_mesh_last(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # That is where meshio puts the HDF5 file.
    meshio_series("heat.xdmf", [0, 0.5, 2])
    run = read("heat.xdmf")
    assert run.time.values.tolist() == [0, 0.5, 2] and (run["T"] == run.time + run.x).all()
    assert run.mesh_connectivity.values.tolist() == [0, 1, 2, 3, 1, 4, 2]


def test_one_xdmf_file_a_step_each_with_its_own_time(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for number, time in enumerate([0.25, 40]):
        meshio_series(f"heat-{number:03d}.xmf", [time])
    assert read("heat-*.xmf")["T"][:, 0].values.tolist() == [0.25, 40]


def test_a_reference_to_nothing_is_named(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    meshio_series("heat.xdmf", [0])
    path = tmp_path / "heat.xdmf"
    path.write_text(path.read_text().replace('<Grid Name="mesh"', '<Grid Name="other"'))
    with pytest.raises(ValueError, match="which it does not have"):
        read(path)


def parflow(path, values, spans):
    """Write ``values[z, y, x]``, with a box for each span of x. Cells are 2 long, from x = 10."""
    nz, ny, nx = values.shape
    content = struct.pack(">3d3i3di", 10, 0, 0, nx, ny, nz, 2, 1, 1, len(spans))
    for start, end in spans:
        content += struct.pack(">9i", start, 0, 0, end - start, ny, nz, 0, 0, 0)
        content += values[..., start:end].astype(">f8").tobytes()
    path.write_bytes(content)
    return path


@pytest.mark.parametrize(
    "name, spans, first", [("press", [(0, 2), (2, 5)], 11), ("velx", [(0, 3), (2, 5)], 10)]
)
def test_parflows_boxes_are_joined_at_centres_or_on_faces(name, spans, first, tmp_path):
    values = np.arange(30.0).reshape(2, 3, 5)
    run = read(parflow(tmp_path / f"run.out.{name}.00001.pfb", values, spans))
    np.testing.assert_array_equal(run[name], values)
    np.testing.assert_array_equal(run.x, first + 2 * np.arange(5))


def test_a_parflow_file_must_be_whole(tmp_path):
    path = parflow(tmp_path / "run.pfb", np.ones((1, 1, 5)), [(0, 3), (0, 3)])
    with pytest.raises(ValueError, match="cut short"):
        read(path)
    path.write_bytes(parflow(path, np.ones((1, 1, 5)), [(0, 5)]).read_bytes()[:-8])
    with pytest.raises(ValueError, match="cut short"):
        read(path)
