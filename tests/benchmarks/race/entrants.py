"""Each entrant trains on ``x[run, parameter]`` and ``u[run, cell]``, and returns its predictor.

A row of ``u`` holds a run's maps at all of its ``times``, one after another.

Peers get parameters scaled to -1..1 in the same logarithms as ours, and as many modes as we keep,
plus one where their POD does not remove the mean. Where a peer's defaults would hold it back, the
comment says what it gets instead.
"""

from functools import partial

import numpy as np


def smt_kriging(x, u, modes, times):
    from smt.applications import PODI

    model = PODI()
    model.compute_pod(u.T, n_modes=modes, seed=0)
    model.set_training_values(x)
    model.train()
    return lambda x: model.predict_values(x).T


def _ezyrb(x, u, modes, approximation):
    """Fields are scaled by one number, so that a network sees outputs of order one."""
    from ezyrb import POD, Database, ReducedOrderModel

    mean = u.mean(axis=0)
    size = np.linalg.norm(u - mean) / np.sqrt(len(u))
    if type(approximation).__name__ != "ANN":
        model = ReducedOrderModel(Database(x, u), POD("svd", rank=modes + 1), approximation)
        return model.fit().predict
    model = ReducedOrderModel(Database(x, (u - mean) / size), POD("svd", rank=modes), approximation)
    model.fit()
    return lambda x: mean + size * model.predict(x)


def ezyrb_rbf(x, u, modes, times):
    from ezyrb import RBF

    return _ezyrb(x, u, modes, RBF())


def ezyrb_process(x, u, modes, times):
    """A length scale for each parameter. A fifth of the runs decide whether to scale modes."""
    from ezyrb import GPR
    from sklearn.gaussian_process.kernels import ConstantKernel, Matern

    np.random.seed(0)  # noqa: NPY002  (scikit-learn draws its restarts from it.)
    kernel = ConstantKernel() * Matern(np.ones(x.shape[1]), nu=2.5)
    return _better(x, u, [partial(_ezyrb_scaled, modes, GPR(kernel, s)) for s in (True, False)])


def ezyrb_network(x, u, modes, times):
    """The epochs of its example, which has 10 and 5 neurons. A fifth of the runs decide between
    two larger networks, one of which has our default's layers."""
    import torch
    from ezyrb import ANN

    def fit(layers, x, u):
        torch.manual_seed(0)
        network = ANN(layers, torch.nn.Tanh(), [20_000, 1e-12], frequency_print=10**9)
        return _ezyrb(x, u, modes, network)

    return _better(x, u, [partial(fit, layers) for layers in ([32, 32], [24, 24, 48])])


def _pymor(x, u, modes, regressor, scaled=False, times=1):
    from pymor.core.logger import set_log_levels
    from pymor.parameters.base import Mu
    from pymor.reductors.data_driven import DataDrivenPODReductor
    from pymor.vectorarrays.numpy import NumpyVectorSpace

    set_log_levels({"pymor": "ERROR"})

    def named(row):  # With time as an input, pyMOR takes only scalar parameters.
        return Mu(mu=row) if times == 1 else Mu({f"mu{i}": value for i, value in enumerate(row)})

    u = u.reshape(len(x) * times, -1)
    mean = u.mean(axis=0)
    size = np.linalg.norm(u - mean) / np.sqrt(len(u)) if scaled else 1.0
    method = "qr_svd" if times == 1 else "method_of_snapshots"
    reductor = DataDrivenPODReductor(
        [named(row) for row in x],
        NumpyVectorSpace.from_numpy((u - mean).T / size),
        regressor=regressor,
        T=None if times == 1 else 2.0,
        pod_params={"modes": modes, "rtol": 1e-12, "method": method},
    )
    reduced = reductor.reduce()

    def predict(x):
        rows = [reductor.reconstruct(reduced.solve(named(row))).to_numpy().T for row in x]
        return (mean + size * np.array(rows)).reshape(len(x), -1)

    return predict


def pymor_kernels(x, u, modes, times):
    """VKOGA with every run as a possible centre, and a length scale chosen on a fifth of them."""
    from pymor.algorithms.ml.vkoga import GaussianKernel, VKOGARegressor
    from pymor.core.logger import set_log_levels

    set_log_levels({"pymor": "ERROR"})
    held = np.arange(len(x)) % 5 == 0
    y = np.linalg.qr((u - u.mean(axis=0)).T, mode="r").T

    def regressor(length):
        return VKOGARegressor(GaussianKernel(length), max_centers=len(x), tol=1e-12)

    def error(length):
        trial = regressor(length)
        trial.fit(x[~held], y[~held])
        return np.linalg.norm(trial.predict(x[held]) - y[held])

    return _pymor(x, u, modes, regressor(min((0.5, 1, 2, 4, 8), key=error)))


def pymor_network(x, u, modes, times):
    """For a transient field, a fifth of the runs decide between whole trajectories and time as an
    input, for which its tutorial takes the default layers and no restarts."""
    from pymor.algorithms.ml.nn import FullyConnectedNN, NeuralNetworkRegressor

    def whole(x, u):
        return _pymor(x, u, modes, NeuralNetworkRegressor(FullyConnectedNN([32, 32])), True)

    def clocked(x, u):
        return _pymor(x, u, modes, NeuralNetworkRegressor(restarts=0), True, times)

    return whole(x, u) if times == 1 else _better(x, u, [whole, clocked])


def _ezyrb_scaled(modes, approximation, x, u):
    """EZyRB on fields with no mean and of size one."""
    mean = u.mean(axis=0)
    size = np.linalg.norm(u - mean) / np.sqrt(len(u))
    predict = _ezyrb(x, (u - mean) / size, modes - 1, approximation)
    return lambda x: mean + size * predict(x)


def _better(x, u, fits):
    held = np.arange(len(x)) % 5 == 0
    return min(fits, key=lambda fit: np.linalg.norm(fit(x[~held], u[~held])(x[held]) - u[held]))(
        x, u
    )


#: By name: the entrant, and the module that it must import before the clock starts.
PEERS = {
    "SMT kriging": (smt_kriging, "smt.applications"),
    "EZyRB splines": (ezyrb_rbf, "ezyrb"),
    "EZyRB process": (ezyrb_process, "ezyrb"),
    "EZyRB network": (ezyrb_network, "ezyrb"),
    "pyMOR kernels": (pymor_kernels, "pymor.algorithms.ml.vkoga"),
    "pyMOR network": (pymor_network, "pymor.algorithms.ml.nn"),
}
