"""A cheap simulator's many runs, and a few good ones."""

import runpy
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from click.testing import CliRunner

import nirb_core as nirb
from nirb_core.fidelity.link import Whitened, fit_link
from nirb_core.fidelity.regridding import regrid
from nirb_core.labels.grid import Grid
from nirb_tools.cli import main

PARAMETERS = [
    nirb.Parameter("k", 1, 6, "log"),
    nirb.Parameter("a", 0, 2),
    nirb.Parameter("b", 0, 1),
]


def wave(design, coarse=False):
    """The coarse one has other cells and times, a bias, and its parameters in another order."""
    order = PARAMETERS[::-1] if coarse else PARAMETERS
    runs = xr.Dataset(coords={p.name: ("sample", design[p.name].values, p.attrs) for p in order})
    x, t = np.linspace(0, 1, 17 if coarse else 30), np.linspace(0, 1, 5 if coarse else 3)
    x, t = xr.DataArray(x, {"x": x}), xr.DataArray(t, {"time": t})
    u = np.sin(runs.k * x + runs.a * t) + 3 * runs.b**2 * x
    return (0.7 * u + 0.1 * runs.a * x + 5 if coarse else u).drop_attrs(deep=False).rename("u")


@pytest.fixture(scope="module")
def fine():
    return wave(nirb.latin_hypercube(PARAMETERS, 8))


@pytest.fixture(scope="module")
def cheap():
    design = nirb.latin_hypercube(PARAMETERS, 50, seed=3)
    field = wave(design, coarse=True)
    field["a"].attrs["parameter_range"] = [-0.5, 2.2]
    return field


@pytest.fixture(scope="module")
def joined(fine, cheap):
    return nirb.fit(fine, coarse=cheap)


def test_eight_runs_do_far_better_with_honest_error_bars(fine, joined):
    unseen = wave(nirb.random_design(PARAMETERS, 100))
    error = joined.validate(unseen).rmse
    assert error < 0.2 * nirb.fit(fine, modes=5).validate(unseen).rmse
    assert joined.coverage(unseen).coverage > 0.85
    assert 0.5 < joined.cross_validation.rmse / error < 3
    modes = joined.reduced.basis.modes
    np.testing.assert_allclose(modes @ modes.T, np.eye(len(modes)), atol=1e-6)


def test_the_analyses_take_it(joined):
    truth = {"k": 3.0, "a": 1.2, "b": 0.4}
    run = wave(nirb.random_design(PARAMETERS, 1).assign(**truth))[0]
    many = wave(nirb.latin_hypercube(PARAMETERS[2:], 200).assign(k=1.0, a=0.0))
    everything = wave(nirb.random_design(PARAMETERS, 5000)).var("sample").sum()
    share = nirb.sobol(joined, 512).field_first_order.sel(parameter="b")
    assert share == pytest.approx((many.var("sample").sum() / everything).item(), abs=0.03)
    assert len(nirb.suggest(joined, 2)) == 2
    seen = run.reset_coords(drop=True)[::4]
    posterior = nirb.calibrate(joined, seen, 0.02)
    for name, value in truth.items():
        assert abs(posterior[name].mean() - value) < 3 * posterior[name].std() < 0.5


def test_the_command_writes_one_file_that_its_page_explains(fine, cheap, joined, tmp_path):
    paths = [str(tmp_path / name) for name in ("fine.nc", "cheap.nc", "model.nc")]
    fine.to_netcdf(paths[0])
    cheap.to_netcdf(paths[1])
    result = CliRunner().invoke(main, ["fit", paths[0], "--coarse", paths[1], "-o", paths[2]])
    assert "with 50 coarse runs" in result.output
    page = runpy.run_path(str(Path(__file__).parents[1] / "formats" / "by_the_page.py"))
    query, file = {"k": 2.0, "a": 0.5, "b": 0.7, "time": 0.3}, page["read"](paths[2])
    expected, values = joined.predict(query), [query[name] for name in joined.parameters]
    np.testing.assert_allclose(nirb.load(paths[2]).predict(query), expected, atol=1e-7)
    np.testing.assert_allclose(page["predict"](file, values, 0.3), expected, atol=1e-7)
    np.testing.assert_allclose(
        page["deviation"](file, values, 0.3), joined.uncertainty(query), 1e-3
    )


@pytest.mark.filterwarnings("ignore::nirb_core.FewSnapshotsWarning")
def test_a_useless_model_is_left_out(fine, cheap):
    noise = cheap[:20].copy(data=np.random.default_rng(0).normal(size=cheap[:20].shape))
    with pytest.warns(nirb.CoarseUnusedWarning):
        model = nirb.fit(fine, coarse=noise)
    np.testing.assert_array_equal(
        model.evaluate([[2, 1, 0.5]]), nirb.fit(fine).evaluate([[2, 1, 0.5]])
    )


def test_refusals(fine, cheap, joined):
    model = nirb.fit(cheap[:20], modes=3)
    beyond = fine.assign_coords(b=("sample", fine.b.values + 1))
    for field, keywords, cause in (
        (fine, {"coarse": model, "regressor": "rbf"}, "Leave out regressor"),
        (fine.rename(b="c"), {"coarse": model}, "same parameters"),
        (beyond, {"coarse": model}, "cover them"),
        (fine[:3], {"coarse": model}, "4 distinct"),
        (fine, {"coarse": joined}, "by its defaults"),
        (fine, {"coarse": cheap.values}, "coarse runs cannot be fitted"),
    ):
        with pytest.raises(ValueError, match=cause):
            nirb.fit(field, **keywords)


def test_the_closed_form_is_the_error_of_leaving_a_run_out():
    random = np.random.default_rng(0)
    (u, c), root, size = random.normal(size=(2, 6, 1)), random.normal(size=(6, 6)), np.ones(1)
    K = root @ root.T + np.eye(6)
    errors = Whitened.of(K[None], np.zeros(1), u, c, size).left_out_errors(3.0, False)
    K = K + 3.0 * c @ c.T + 1e7
    np.testing.assert_allclose(errors[0], u[0] - K[0, 1:] @ np.linalg.solve(K[1:, 1:], u[1:]), 1e-5)


def test_cells_that_vary_together_mend_a_misplaced_feature():
    """The coarse pulses lag. Eight runs cannot mend that from all the cells, or from one."""
    x, places = np.linspace(0, 1, 30), np.random.default_rng(0).uniform(0.4, 0.6, (200, 6, 1))
    u, c = (np.exp(-(((x - places + lag) / 0.3) ** 2)).reshape(200, -1) for lag in (0, 0.1))
    U, sigma, modes = np.linalg.svd(c - c.mean(axis=0), full_matrices=False)
    a, modes, variances = (U * sigma)[:, :24], modes[:24], sigma[:24] ** 2 / 200
    rest = u - a @ fit_link(u[:8], a[:8], modes, variances, np.eye(8), np.ones((8, 180)))
    assert rest.var(axis=0).sum() < 0.05**2 * u.var(axis=0).sum()


def test_a_plane_is_carried_over_to_other_axes_and_to_a_mesh():
    def plane(y, x):
        y, x = xr.DataArray(y, {"y": y}), xr.DataArray(x, {"x": x})
        return (2 * y - x).expand_dims("sample")

    coarse = plane(np.linspace(1, 0, 21), np.linspace(0, 2, 41))
    fine = plane([0.13, 0.5, 0.77], [0.21, 1.9]).transpose("sample", "x", "y")
    mesh = fine.stack(node=("x", "y")).reset_index("node")
    for field, error in ((fine, 1e-12), (mesh, 0.04)):
        found = regrid(Grid.of(coarse).flatten(coarse), Grid.of(coarse), Grid.of(field))
        np.testing.assert_allclose(found.ravel(), field.values.ravel(), atol=error)
    assert (
        regrid(np.zeros((1, 1, 861)), Grid.of(coarse), Grid.of(fine.rename(x="i", y="j"))) is None
    )
