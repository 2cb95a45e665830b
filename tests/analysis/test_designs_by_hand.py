"""Error bars on grids, sweeps and clusters, and beyond the runs."""

from itertools import product

import numpy as np
import pytest
import xarray as xr

import nirb_core as nirb
from nirb_core.designs.structure import added_runs, snapped, sweeps
from nirb_core.uncertainty.folds import level_folds

pytestmark = pytest.mark.filterwarnings("ignore::nirb_core.FewSnapshotsWarning")
X, NEW = np.linspace(0.05, 1, 20), np.random.default_rng(0).random((300, 3))
UNIT = [nirb.Parameter(name, 0, 1) for name in "abc"]


def advection(a, b, c):
    peclet = (1 + 4 * a) / (1 + b)
    return (1 + c) * np.expm1(peclet * X) / np.expm1(peclet)


def pressure_source(a, b, c):
    depth = 0.5 + 0.5 * a
    return (1 + b) * depth / (depth**2 + (X - 0.3 * c) ** 2) ** 1.5


def decay_chain(a, b, c):
    first, second = 1 + 2 * a, 4 + 3 * b
    return c * np.exp(-second * X) + first / (second - first) * (
        np.exp(-first * X) - np.exp(-second * X)
    )


def runs(function, design):
    coords = {p.name: ("sample", v, p.attrs) for p, v in zip(UNIT, design.T, strict=True)}
    return xr.DataArray(function(*design.T[..., None]), coords | {"x": X}, ("sample", "x"))


def grid(*counts):
    return np.array(list(product(*(np.linspace(0, 1, count) for count in counts))))


def scattered(design):
    return (design + np.random.default_rng(0).uniform(-0.01, 0.01, design.shape)).clip(0, 1)


def clusters(seed):
    centres = 0.1 + 0.8 * nirb.latin_hypercube(UNIT, 5, seed).to_numpy()
    return centres.repeat(6, axis=0) + np.random.default_rng(seed + 1).uniform(-0.07, 0.07, (30, 3))


def swept(base, levels=5):
    arms = [np.where(arm, grid(levels), base) for arm in np.eye(3, dtype=bool)]
    return np.unique(np.vstack([base, *arms]), axis=0)


def designs():
    return {
        "three levels": grid(3, 3, 3),
        "four levels": grid(4, 4, 3),
        "sweeps": swept([0.5, 0.5, 0.5]),
        "sweeps from a corner": swept([0, 0, 0]),
        "sweeps that scatter": scattered(swept([0.5, 0.5, 0.5])),
        "clusters": clusters(0),
        "short of the edges": 0.1 + 0.8 * nirb.latin_hypercube(UNIT, 30).to_numpy(),
    }


@pytest.mark.parametrize("design", designs().values(), ids=designs())
def test_the_band_covers_nine_in_ten(design):
    """The cells of a field are wrong together, so one field scatters widely. Three are pooled."""
    fields = advection, pressure_source, decay_chain
    bands = [nirb.fit(runs(field, design)).coverage(runs(field, NEW)) for field in fields]
    assert np.mean([band.coverage for band in bands]) >= 0.9


@pytest.mark.parametrize("function", [advection, pressure_source, decay_chain])
def test_just_beyond_the_ranges_the_band_covers_nine_in_ten(function):
    model = nirb.fit(runs(function, nirb.latin_hypercube(UNIT, 70).to_numpy()))
    beyond = NEW.copy()
    beyond[np.arange(300), np.arange(300) % 3] = np.resize([-0.1, 1.1, -0.05, 1.05], 300)
    true = runs(function, beyond)
    error = abs(model.predict(true, extrapolate=True) - true)
    assert np.mean(error <= 1.96 * model.uncertainty(true, extrapolate=True)) >= 0.9


@pytest.mark.parametrize(
    "kind", [[grid(4, 4, 3)], [clusters(seed) for seed in range(5)]], ids=["grid", "clusters"]
)
def test_on_grids_and_clusters_the_error_is_known_and_the_band_not_too_wide(kind):
    """As a geometric mean, since such a design tells one field's error only roughly."""
    ratios = []
    for field, design in product((advection, pressure_source, decay_chain), kind):
        model = nirb.fit(runs(field, design))
        band = model.coverage(runs(field, NEW))
        ratios.append([model.cross_validation.rmse / band.rmse, band.deviation / band.rmse])
    stated, width = np.exp(np.log(ratios).mean(axis=0))
    assert 0.5 < stated < 2 and width < 3


TOO_WIDE = pytest.mark.xfail(reason="A known shortfall: the band is 6 times too wide.")


@pytest.mark.parametrize(
    "function", [pytest.param(advection, marks=TOO_WIDE), pressure_source, decay_chain]
)
def test_on_a_hypercube_the_band_is_no_more_than_three_times_too_wide(function):
    model = nirb.fit(runs(function, nirb.latin_hypercube(UNIT, 30).to_numpy()))
    band = model.coverage(runs(function, NEW))
    assert band.deviation < 3 * band.rmse


@pytest.mark.parametrize("function", [advection, pressure_source, decay_chain])
def test_on_hypercubes_the_band_is_no_more_than_three_times_too_wide(function):
    """On average, since with 30 runs one fit can be several times luckier than all its folds."""
    designs = (nirb.latin_hypercube(UNIT, 30, seed).to_numpy() for seed in range(8))
    bands = [nirb.fit(runs(function, d)).coverage(runs(function, NEW)) for d in designs]
    assert np.mean([np.log(band.deviation / band.rmse) for band in bands]) < np.log(3)
    assert np.mean([band.coverage for band in bands]) > 0.9


@pytest.mark.parametrize("function", [advection, pressure_source, decay_chain])
def test_on_a_grid_the_process_is_as_good_as_a_plain_spline(function):
    field, new = runs(function, grid(4, 4, 4)), runs(function, NEW)
    assert nirb.fit(field).validate(new).rmse < nirb.fit(field, regressor="rbf").validate(new).rmse


@pytest.mark.parametrize("degree", [None, 3])
def test_on_three_levels_a_polynomial_invents_no_cube(degree):
    def quadratic_in_each(a, b, c):
        return a + b**2 * X + a * c**2

    field, new = runs(quadratic_in_each, grid(3, 3, 3)), runs(quadratic_in_each, NEW)
    model = nirb.fit(field, regressor="polynomial", settings={"degree": degree})
    assert model.validate(new).rmse < 1e-10


@pytest.mark.parametrize("regressor", ["polynomial", "rbf"])
@pytest.mark.parametrize("levels", [(3, 3, 3), (5, 5, 3)], ids=str)
def test_on_a_grid_the_band_of_other_regressors_covers_nine_in_ten(regressor, levels):
    for function in (advection, pressure_source, decay_chain):
        model = nirb.fit(runs(function, grid(*levels)), regressor=regressor)
        assert model.coverage(runs(function, NEW)).coverage >= 0.9


@pytest.mark.parametrize("name", ["three levels", "sweeps", "clusters"])
def test_cells_of_no_weight_do_not_shrink_the_band_of_the_others(name):
    weights, new = xr.DataArray(1.0 * (X > 0.5), {"x": X}), runs(pressure_source, NEW)
    model = nirb.fit(runs(pressure_source, designs()[name]), weights=weights)
    covered = abs(model.predict(new) - new) <= 1.96 * model.uncertainty(new)
    assert covered.weighted(weights).mean() >= 0.9


def test_levels_that_scatter_a_little_are_left_out_together_but_clusters_are_no_grid():
    exact = grid(3, 3, 4)
    np.testing.assert_equal(level_folds(snapped(scattered(exact))), level_folds(exact))
    crowded = exact[[0, 17, 35]].repeat(12, axis=0) + scattered(exact) - exact
    np.testing.assert_array_equal(snapped(crowded), crowded)


def test_sweeps_whose_base_scatters_have_much_the_same_band():
    exact, new = swept([0.5, 0.5, 0.5]), runs(pressure_source, NEW)
    np.testing.assert_equal(sweeps(scattered(exact)), sweeps(exact))
    bands = [nirb.fit(runs(pressure_source, d)).coverage(new) for d in (exact, scattered(exact))]
    assert 1 / 3 < bands[1].deviation / bands[0].deviation < 3


def test_runs_added_to_a_grid_or_to_sweeps_are_told_apart():
    for design in (grid(3, 3, 3), swept([0, 0.5, 0.3])):
        added = added_runs(np.vstack([NEW[:5], design]))
        assert np.flatnonzero(added).tolist() == [0, 1, 2, 3, 4]
        assert not added_runs(design).any()
    assert not added_runs(NEW).any()


@pytest.mark.parametrize("function", [advection, pressure_source, decay_chain])
def test_on_a_grid_with_added_runs_the_band_covers_nine_in_ten(function):
    """A dozen more values hide the levels, but the grid's runs are as easy to predict as ever."""
    designs = (np.vstack([grid(4, 4, 4), nirb.random_design(UNIT, 12, seed)]) for seed in (1, 2, 3))
    bands = [nirb.fit(runs(function, d)).coverage(runs(function, NEW)) for d in designs]
    assert np.mean([band.coverage for band in bands]) >= 0.9


def test_a_cluster_within_a_grid_does_not_hide_the_error_elsewhere():
    """The estimate errs on the safe side there, for these fields several times over."""
    ratios = []
    for function, centre in product((advection, pressure_source, decay_chain), NEW[-3:]):
        design = np.vstack([grid(4, 4, 4), 0.9 * centre + 0.1 * NEW[:12]])
        model = nirb.fit(runs(function, design))
        ratios.append(model.cross_validation.rmse / model.validate(runs(function, NEW)).rmse)
    assert min(ratios) > 0.5


def along_a(function, a):
    return runs(function, np.column_stack([a, np.full((len(a), 2), 0.5)])).drop_vars(["b", "c"])


def test_with_one_parameter_the_band_holds_at_a_kink():
    def kinked(where):
        return lambda a, b, c: np.maximum(a - where, 0) * X + np.sin(a + X)

    fields = map(kinked, np.linspace(0.15, 0.85, 12))
    bands = [nirb.fit(along_a(f, grid(5))).coverage(along_a(f, NEW[:, 0])) for f in fields]
    assert np.mean([band.coverage for band in bands]) >= 0.9


@pytest.mark.parametrize("count", [5, 7, 10])
def test_with_one_parameter_the_band_holds_and_is_not_too_wide(count):
    bands = [
        nirb.fit(along_a(function, grid(count))).coverage(along_a(function, NEW[:, 0]))
        for function in (advection, pressure_source, decay_chain)
    ]
    assert np.mean([np.log(band.deviation / band.rmse) for band in bands]) < np.log(3)
    assert np.mean([band.coverage for band in bands]) >= 0.9


def waves(a, b, c):
    """Between the levels of b, its error has a pattern that no left-out level shows."""
    return 20 + 60 * a * X + 10 * np.sin(3 * X * (1 + b)) + 2 * c * X**2


@pytest.mark.parametrize(
    "function, sigma", [(pressure_source, 0.003), (decay_chain, 0.001), (waves, 0.1)]
)
def test_on_three_levels_the_band_and_a_calibration_hold_the_truth(function, sigma):
    model = nirb.fit(runs(function, grid(3, 3, 3)))
    assert model.coverage(runs(function, NEW)).coverage >= 0.9
    truth = runs(function, np.array([[0.3, 0.75, 0.6]]))[0]
    band = nirb.calibrate(model, truth, sigma).quantile([0.025, 0.975])
    assert all(band[name][0] < truth[name] < band[name][1] for name in "abc")


def test_with_two_levels_whatever_rests_on_error_bars_is_refused():
    model, new = nirb.fit(runs(advection, grid(4, 2, 4))), runs(advection, NEW[:5])
    for ask in (
        lambda: model.uncertainty(new),
        lambda: model.coverage(new),
        lambda: model.cross_validation,
        lambda: nirb.sobol(model),
        lambda: nirb.propagate(model),
        lambda: nirb.propagate(model, new.to_dataset(name="u")),
        lambda: nirb.calibrate(model, new[0], 0.1),
    ):
        with pytest.raises(ValueError, match="only two values of 'b', 0 and 1"):
            ask()
    held = nirb.propagate(model, parameters=[nirb.Parameter("b", 1, 1)])
    expected = runs(advection, NEW * [1, 0, 1] + [0, 1, 0]).mean("sample")
    np.testing.assert_allclose(held["mean"], expected, rtol=0.05)
    assert model.validate(new).rmse < model.validate(new).baseline_rmse


@pytest.mark.parametrize("sign", [1, -1])
def test_a_widened_range_stays_on_its_side_of_zero(sign):
    k = sign * np.linspace(0.2, 10, 12)
    model = nirb.fit(xr.DataArray(k**2, {"k": ("sample", k)}, "sample"))
    ends = sorted(sign * np.array([0.1, 10.98]))
    assert [model.inputs[0].low, model.inputs[0].high] == pytest.approx(ends)
