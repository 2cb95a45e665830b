"""A bad run is named, and an honest one is not, however odd."""

from itertools import product

import numpy as np
import pytest
import xarray as xr

import nirb_core as nirb
from nirb_core.screening.outliers import Screening

pytestmark = pytest.mark.filterwarnings("ignore::nirb_core.FewSnapshotsWarning")
X = np.linspace(0, 1, 50)
DESIGN = nirb.latin_hypercube([nirb.Parameter(name, 0, 1) for name in "abc"], 50).to_numpy()


def smooth(a, b, c):
    return 20 + 60 * a * X + 10 * np.sin(3 * X * (1 + b)) + 2 * c * X**2


def runs(function=smooth, design=DESIGN):
    coords = {name: ("sample", column) for name, column in zip("abc", design.T, strict=True)}
    coords["sample"] = [f"r{i}" for i in range(len(design))]
    return xr.DataArray(function(*design.T[..., None]), coords, ("sample", "x"))


def fit(field, **options):
    return nirb.fit(field, regressor="rbf", **options)


@pytest.mark.parametrize("run", [7, 20, 33])
@pytest.mark.parametrize(
    "spoil, words",
    [
        (lambda u: np.where(X[9] == X, -9999, u), "holds -9999"),
        (lambda u: np.full_like(u, 1e30), r"holds 1e\+30"),
        (lambda u: np.where(X[9] == X, 4321, u), "has a cell of 4321"),
        (np.zeros_like, "is 0 wherever"),
        (lambda u: 1000 * u, "is about 1000 times too large"),
        (lambda u: u / 86400, "is about 86400 times too small"),
        (lambda u: u + 273.15, "is about 273.15 too high"),
    ],
)
def test_a_bad_run_is_named_with_its_fault(run, spoil, words):
    field = runs()
    field[run] = spoil(field[run].values)
    with pytest.raises(ValueError, match=rf"^Run r{run} {words}.*drop_sel\(sample=\['r{run}'\]\)"):
        fit(field)


def test_nonsense_amid_sound_runs_and_a_stale_copy():
    field, middle = runs(), np.argmin(np.linalg.norm(DESIGN - 0.5, axis=1))
    field[middle] = np.random.default_rng(0).uniform(20, 80, len(X))
    field[DESIGN[:, 0].argmin()] = field[DESIGN[:, 0].argmax()].values
    with pytest.raises(ValueError, match=f"Run r{middle} differs") as refusal:
        fit(field)
    assert f"Run r{DESIGN[:, 0].argmin()} has just the values" in str(refusal.value)


def test_on_sweeps_a_symmetry_is_not_taken_for_a_stale_copy():
    def symmetric(a, b, c):
        return 20 + 60 * abs(a - 0.5) * X + np.sin(3 * X * (1 + b)) + c * X**2

    steps = np.linspace(-0.5, 0.5, 5)[:, None]
    design = np.unique(0.5 + np.kron(steps, np.eye(3)), axis=0)
    assert len(nirb.fit(runs(symmetric, design)).training_values) == 13


def test_several_are_named_at_once_and_can_be_dropped_or_kept():
    field, bad = runs(), ["r3", "r12", "r30", "r41"]
    field[[3, 30]] = field[[30, 3]].values
    field[[12, 41]] = 0
    with pytest.raises(ValueError, match="Runs r3 and r30 seem swapped") as refusal:
        fit(field)
    assert f"keep={bad}" in str(refusal.value)
    with pytest.raises(ValueError, match=r"keep=\['r41'\]"):
        fit(field, keep=bad[:3])
    with pytest.raises(ValueError, match="no training run 'r99'"):
        fit(field, keep="r99")
    assert len(fit(field, keep=bad).training_values) == 50
    assert len(fit(field.drop_sel(sample=bad)).training_values) == 46


@pytest.mark.parametrize("gap", [0, 1e-12, 1e-7])
def test_twins_that_disagree_are_named_and_if_kept_are_averaged(gap):
    field = runs(design=np.r_[DESIGN, DESIGN[:1] * (1 + gap)])
    field[-1] += 5
    with pytest.raises(ValueError, match="Runs r0 and r50 have the same parameters"):
        fit(field)
    predicted = fit(field, keep=["r0", "r50"], tolerance=1e-9).evaluate(DESIGN[:2])
    np.testing.assert_allclose(predicted, [field[0] + 2.5, field[1]], atol=1e-4)


@pytest.mark.parametrize("pair", [[0, 1], [4, 17], [9, 12]])
def test_a_swap_is_found_where_the_field_is_hard_to_predict(pair):
    design = nirb.latin_hypercube([nirb.Parameter(name, 0, 1) for name in "abc"], 24).to_numpy()
    field = runs(lambda a, b, c: np.exp(-(((X - 0.3 - 0.4 * a) * 10 / 3**b) ** 2)) + c * X, design)
    field[pair] = field[pair[::-1]].values
    with pytest.raises(ValueError, match=f"^Runs r{pair[0]} and r{pair[1]} seem swapped"):
        fit(field)


def damped(a, b, c):
    return np.exp(-(1 + 2 * a) * X) * np.cos((2 + 3 * b) * X) / (1 + c)


def test_among_sixteen_runs_most_swaps_are_named():
    named = 0
    for seed in range(20):
        field = runs(damped, np.random.default_rng(seed).random((16, 3)))
        field[[0, 1]] = field[[1, 0]].values
        try:
            fit(field)
        except ValueError as refusal:
            named += str(refusal).startswith("Runs r0 and r1 seem swapped")
    assert named > 10


def noise(a):
    return np.random.default_rng(len(a)).standard_t(4, a.shape)


HONEST = {
    "a pole at the edge": lambda a, b, c: smooth(a, b, c) / (a + 1e-3),
    "growth over five decades": lambda a, b, c: smooth(a, b, c) * np.exp(12 * a * b),
    "a resonance": lambda a, b, c: smooth(a, b, c) / ((a - 0.5) ** 2 + 1e-4),
    "a jump": lambda a, b, c: smooth(a, b, c) + 30 * (b > 0.5) * X,
    "one run beyond a threshold": lambda a, b, c: smooth(a, b, c) + 60 * (b == b.max()) * X,
    "two branches": lambda a, b, c: smooth(a, b, c) * np.sign(a - b),
    "nothing below an onset": lambda a, b, c: smooth(a, b, c) * np.sqrt((a - 0.1).clip(0)),
    "stripes": lambda a, b, c: (np.sin(9 * a + 3 * b) > 0) * X + 0.1 * c,
    "a viscosity": lambda a, b, c: np.where(a > X, 1e20, 1e23 + 1e22 * b),
    "noise": lambda a, b, c: smooth(a, b, c) + 3 * noise(a),
}


@pytest.mark.parametrize("name", HONEST)
def test_honest_runs_pass(name):
    for seed, count in enumerate([12, 12, 20, 30, 60]):
        fit(runs(HONEST[name], np.random.default_rng(seed).random((count, 3))))
    fit(runs(HONEST[name], DESIGN[:15].repeat(3, axis=0)))


def test_runs_across_a_jump_are_not_taken_for_swapped():
    """With many runs, some exchange across the jump often makes the set more probable."""

    def patchy(a, b, c):
        return smooth(a, b, c) + 40 * (np.sin(8 * a) * np.sin(5 * b) > 0)

    for seed in range(12):
        fit(runs(patchy, np.random.default_rng(seed).random((100, 3))))


def layers(a, b, c):
    parts = X / (1 + 2 * a) + X**2 / (1 + 2 * b) + X**3 / (1 + c)
    return parts / parts[:, -1:]


@pytest.mark.parametrize("levels", [4, 5])
def test_a_slanting_jump_across_a_grid_is_not_taken_for_a_swap(levels):
    """Exchanging the two runs at a step of the staircase would make it a straight line."""
    design = np.array(list(product(*[np.linspace(0, 1, levels)] * 2, [0.5])))
    for threshold in np.linspace(0.2, 1.4, 25):
        field = runs(layers, design)
        fit(field + 3 * field.std("sample") * (field.a + field.b / 2 > threshold))


@pytest.mark.parametrize("seed", range(10))
def test_round_off_makes_no_outliers_of_runs_on_a_straight_line(seed):
    mu = np.random.default_rng(seed).random((40, 2))
    found = Screening.of(mu, mu[:, :1] - 0.5)
    assert abs(found.predicted - found.u).max() < 1e-5
