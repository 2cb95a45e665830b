"""What a default fit finds for itself: a parameter's scale, quick variation, and rounding."""

import numpy as np
import pytest
import xarray as xr

import nirb_core as nirb

X = np.linspace(0, 1, 30)


def layer(count, seed):
    """A boundary layer, whose diffusivity is sampled evenly over two decades."""
    d, length = np.random.default_rng(seed).uniform([0.05, 1], [10, 2], (count, 2)).T
    coords = {"d": ("sample", d, {"parameter_range": (0.05, 10)}), "length": ("sample", length)}
    return xr.DataArray(np.exp(-np.outer(length / np.sqrt(d), X)), coords, ("sample", "x"))


def test_a_logarithm_is_found_and_the_distribution_stays(tmp_path):
    train, new = layer(60, 0), layer(300, 1)
    nirb.fit(train).save(tmp_path / "model.nc")
    model = nirb.load(tmp_path / "model.nc")
    assert "'d': 'log'" in repr(model) and model.predict(new[0]).d.scale == "linear"
    plain = nirb.fit(train, scales={"d": "linear"})
    assert model.validate(new).rmse < plain.validate(new).rmse / 5
    np.testing.assert_allclose(nirb.propagate(model)["mean"], layer(20000, 2).mean("sample"), 0.02)
    assert "scales" not in repr(nirb.fit(train, recipe="paper"))


def test_a_parameter_sampled_in_its_logarithm_may_act_linearly():
    def runs(design):
        k, b = design[["k"]].values, design[["b"]].values
        coords = {p.name: ("sample", design[p.name].values, p.attrs) for p in box}
        return xr.DataArray(k * X + np.sin(3 * b * X), coords, ("sample", "x"))

    box = [nirb.Parameter("k", 0.01, 10, "log"), nirb.Parameter("b", -1, 1)]
    train, new = runs(nirb.latin_hypercube(box, 25)), runs(nirb.random_design(box, 200))
    model, as_sampled = nirb.fit(train), nirb.fit(train, scales={"k": "log"})
    assert model.inputs[0].scale == "log" and "'k': 'linear'" in repr(model)
    assert model.validate(new).rmse < as_sampled.validate(new).rmse / 2


@pytest.mark.parametrize(
    "scales, cause",
    [({"k": "log"}, "A name in scales"), ({"d": "root"}, "scale must"), ({"b": "log"}, "positive")],
)
def test_impossible_scales_are_refused(scales, cause):
    with pytest.raises(ValueError, match=cause):
        nirb.fit(layer(12, 0).assign_coords(b=("sample", np.arange(12) - 3)), scales=scales)


@pytest.mark.parametrize("kernel", [None, "cauchy"])
@pytest.mark.parametrize("waves", [15, 20, 40])
def test_a_well_sampled_oscillation_is_not_taken_for_noise(waves, kernel):
    mu, asked = np.linspace(0, 1, 40), np.linspace(0.02, 0.98, 201)
    field = xr.DataArray(np.sin(waves * mu), {"mu": ("sample", mu)}, "sample")
    found = nirb.fit(field, settings={"kernel": kernel}).evaluate(asked[:, None])[:, 0]
    np.testing.assert_allclose(found, np.sin(waves * asked), atol=5e-3)


@pytest.mark.parametrize("offset", [0, 300])
@pytest.mark.parametrize("cells", [50, 20_000])
def test_rounding_in_single_precision_makes_no_modes(offset, cells):
    a, b = np.random.default_rng(0).random((2, 30))
    x = np.linspace(0, np.pi, cells)
    values = (offset + np.outer(a, np.sin(x)) + np.outer(b**2, np.sin(2 * x))).astype("f4")
    field = xr.DataArray(values, {"a": ("sample", a), "b": ("sample", b)}, ("sample", "x"))
    assert nirb.fit(field).n_modes == 2
