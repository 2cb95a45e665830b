"""The speed of Sobol indices, of a batch of predictions, and of the default network."""

import resource
import time
import timeit

import numpy as np
import xarray as xr
from threadpoolctl import threadpool_limits

import nirb_core as nirb
from nirb_tools import simulate


def timed(call):
    start = time.process_time()
    return call(), time.process_time() - start


def sobol(topography):
    model, samples = nirb.fit(topography), 2**17
    seconds = timed(lambda: nirb.sobol(model, samples))[1]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"Sobol: {10 * samples:,} evaluations in {seconds:.1f} s, peak {peak:.2f} GB")


def batch(head):
    cells = head.values[:, -9:].reshape(len(head), -1)[:, :50_000]
    field = xr.DataArray(
        cells,
        head[:, 0, 0, 0].reset_coords(["time", "z", "x"], drop=True).coords,
        ("sample", "cell"),
    )
    model = nirb.fit(field)
    values = nirb.random_design(model.inputs, 500).to_numpy()
    alpha, modes = model.coefficients(values), np.array(model.reduced.basis.modes)
    ours, bare = (
        min(timeit.repeat(call, number=1, repeat=15))
        for call in (lambda: model.evaluate(values), lambda: alpha @ modes)
    )
    print(
        f"500 runs of 50,000 cells: {1e3 * ours:.0f} ms, {ours / bare:.2f} times the bare product"
    )


def network(train, validation):
    model, seconds = timed(lambda: nirb.fit(train, regressor="nn"))
    ratio = model.validate(validation).rmse / nirb.fit(train).validate(validation).rmse
    print(f"Network for {train.name}: {seconds:.1f} s, {ratio:.2f} times the process's error")


if __name__ == "__main__":
    alps = [runs.topography.copy() for runs in simulate("alps_combined", profile="full")]
    with threadpool_limits(1):
        sobol(alps[0])
        head = [runs.pressure_head for runs in simulate("infiltration", profile="full")]
        batch(head[0])
        import nirb_core.networks.keras_training  # noqa: F401

        network(*alps)
        network(*head)
