"""Between unevenly stored times, and with dates and durations."""

from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.interpolate import CubicSpline
from scipy.special import exp1

import nirb_core as nirb

K, R = np.linspace(1, 2, 11), np.array([1.0, 3, 10])
DAYS = np.arange(11.0)


def drawdown(k, t):
    return exp1(R**2 / (4 * k * t)) / k


def filling(k, t):
    return 1 - np.exp(-k * t / R)


def runs(function, times, labels=None, k=K, **attrs):
    time = ("time", times if labels is None else labels, attrs)
    values = function(k[:, None, None], times[:, None])
    return xr.DataArray(values, {"k": ("sample", k), "time": time, "r": R}, ("sample", "time", "r"))


def between(model, times):
    middles = (times[1:] + times[:-1]) / 2
    return middles, model.predict({"k": 1.5, "time": middles}).values


@pytest.mark.parametrize("layout", ["trajectories", "maps"])
@pytest.mark.parametrize("function", [drawdown, filling])
@pytest.mark.parametrize("per_decade", [1, 2, 4])
def test_between_logarithmic_times_it_beats_straight_lines(function, per_decade, layout):
    times = np.logspace(-1, 5, 6 * per_decade + 1)
    model = nirb.fit(runs(function, times), regressor="rbf", time_layout=layout)
    middles, predicted = between(model, times)
    true, stored = function(1.5, middles[:, None]), function(1.5, times[:, None])
    assert abs(predicted - true).max() < abs((stored[1:] + stored[:-1]) / 2 - true).max() / 2


@pytest.mark.parametrize("seed", range(12))
def test_no_steps_make_it_overshoot(seed):
    """Steps of any length in any order, and a pump that starts within one of them."""
    rng = np.random.default_rng(seed)
    times = np.cumsum(10 ** rng.uniform(-3, 2, 3 + seed))
    start = rng.choice(times[:-1])
    field = runs(lambda k, t: filling(k, t) + (t > start), times)
    predicted = between(nirb.fit(field, regressor="rbf"), times)[1]
    assert predicted.min() > -0.2 and predicted.max() < 2.2


def test_on_even_steps_it_is_the_cubic_spline():
    model = nirb.fit(runs(filling, DAYS), regressor="rbf", transform="none")
    middles, predicted = between(model, DAYS)
    np.testing.assert_allclose(predicted, CubicSpline(DAYS, model.predict({"k": 1.5}))(middles))


@pytest.mark.parametrize(
    "time", [np.timedelta64(12, "h"), timedelta(hours=12), "12 hours", datetime(2024, 2, 25, 12)]
)
def test_twelve_hours_are_half_a_day(time):
    model = nirb.fit(runs(filling, DAYS, units="days since 2024-02-25"), regressor="rbf")
    half = model.predict({"k": 1.5, "time": 0.5})
    xr.testing.assert_identical(model.predict({"k": 1.5, "time": time}), half)
    np.testing.assert_array_equal(model.evaluate([[1.5]], time)[0], half)


@pytest.mark.parametrize(
    "attrs, time, cause",
    [
        ({}, np.timedelta64(12, "h"), "have no units"),
        ({"units": "Myr"}, "12 hours", "'Myr', to which a duration"),
        ({"units": "days"}, "2024-03-01", "to which a date"),
        ({"units": "days since 2024-02-25", "calendar": "360_day"}, "2024-03-01", "a date"),
        ({"units": "days"}, xr.DataArray(5, attrs={"units": "hours"}), "is in hours"),
        ({"units": "days"}, "soon", "numbers, dates or durations"),
    ],
)
def test_a_time_that_cannot_be_converted_is_refused(attrs, time, cause):
    model = nirb.fit(runs(filling, DAYS, **attrs), regressor="rbf")
    with pytest.raises(ValueError, match=cause):
        model.predict({"k": 1.5, "time": time})


@pytest.mark.parametrize("start", [pd.Timestamp("2024-02-25"), pd.Timedelta(0)])
def test_dates_and_durations_work_as_times(start, tmp_path):
    def labelled(days, k=K):
        return runs(filling, days, start + pd.to_timedelta(days, "D"), k)

    nirb.fit(labelled(DAYS)).save(tmp_path / "model.nc")
    model, fresh = nirb.load(tmp_path / "model.nc"), labelled(DAYS[4:] - 1 / 4, np.array([1.55]))
    np.testing.assert_array_equal(model.predict({"k": 1.5}).time, labelled(DAYS).time)
    error = model.predict(fresh) - fresh
    assert error.shape == fresh.shape and abs(error).max() < 2e-3
    np.testing.assert_allclose(model.validate(fresh).worst_error, error[0], atol=1e-12)
    table = pd.DataFrame({"k": 1.55, "time": fresh.time})
    np.testing.assert_allclose(model.predict(table), fresh[0], atol=2e-3)
    assert nirb.calibrate(model, fresh[0], 0.01).k.mean() == pytest.approx(1.55, abs=0.01)
