"""A model of every kind that format 1 could hold must give the same values in every later release.

Never write the files in ``format_1`` again. Release 0.1.0 (commit 3ec8727) saved them, and
``answers.npz`` holds what it then predicted from them. The tiled model was made with the least size
for tiles lowered, to keep its file small.
"""

from pathlib import Path

import numpy as np
import pytest

import nirb_core as nirb

FOLDER = Path(__file__).parent / "format_1"
ANSWERS = dict(np.load(FOLDER / "answers.npz"))
KINDS = sorted({key.partition(".")[0] for key in ANSWERS})


def assert_answers(model, kind):
    query = {"a": [0.45, 0.9], "b": [0.15, 0.33]}
    if "c" in model.parameters:
        query["c"] = 7
    if model.grid.transient:
        query["time"] = [0, 0.37, 1]
    predicted, expected = model.predict(query), ANSWERS[f"{kind}.predicted"]
    rounding = 1e-5 if expected.dtype == np.float32 else 1e-8
    assert (predicted.name, predicted.units, predicted.dtype) == ("u", "K", expected.dtype)
    np.testing.assert_allclose(predicted, expected, rtol=0, atol=rounding)
    deviation = ANSWERS[f"{kind}.deviation"]
    np.testing.assert_allclose(model.uncertainty(query), deviation, rtol=1e-4, atol=rounding / 100)


@pytest.mark.parametrize("kind", KINDS)
def test_it_gives_what_it_gave_and_still_does_when_saved_again(kind, tmp_path):
    model = nirb.load(FOLDER / f"{kind}.nc")
    assert_answers(model, kind)
    model.save(tmp_path / "again.nc")
    again = nirb.load(tmp_path / "again.nc")
    assert_answers(again, kind)
    assert repr(again) == repr(model) and again.attachments.identical(model.attachments)


def test_the_mesh_and_the_parameters_come_with_it():
    model = nirb.load(FOLDER / "mesh.nc")
    assert list(model.attachments.mesh_connectivity) == [0, 1, 2, 2, 3, 4, 4, 5, 6]
    assert model.static.x.units == "m" and model.static.y.dims == ("node",)
    assert model.inputs == (
        nirb.Parameter("a", 0.3, 1, units="m/s"),
        nirb.Parameter("b", 0.1, 0.4, "log", "normal"),
    )
