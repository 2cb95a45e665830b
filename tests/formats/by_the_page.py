"""A prediction and its error bars from a model file, by book/formats.md and nothing else."""

import json

import netCDF4
import numpy as np

RHO = {
    "cauchy": lambda r: 2 / (2 + r**2),
    "matern32": lambda r: (1 + np.sqrt(3) * r) * np.exp(-np.sqrt(3) * r),
}
PHI = {
    "linear": lambda r: -r,
    "thin_plate_spline": lambda r: r**2 * np.log(np.where(r > 0, r, 1)),
    "cubic": lambda r: r**3,
    "quintic": lambda r: -(r**5),
}
ACTIVATIONS = {
    "tanh": np.tanh,
    "sigmoid": lambda z: 1 / (1 + np.exp(-z)),
    "silu": lambda z: z / (1 + np.exp(-z)),
    "softplus": lambda z: np.log(1 + np.exp(z)),
    "relu": lambda z: np.maximum(z, 0),
}


def read(path):
    """Each group as a dictionary of its variables and attributes."""
    with netCDF4.Dataset(path) as file:
        file.set_auto_mask(False)
        return {
            name: {**group.__dict__, **{k: v[...] for k, v in group.variables.items()}}
            for name, group in file.groups.items()
        }


def positions(file, values):
    p, scales, mu = file["parameters"], file["training"]["regression_scale"], []
    for value, low, high, scale in zip(values, p["low"], p["high"], scales, strict=True):
        f = np.log if scale == "log" else float
        mu.append(0.0 if low == high else (f(value) - f(low)) / (f(high) - f(low)))
    for i, choices in enumerate(map(json.loads, p["choices"])):
        if len(choices) > 2:
            mu[i], *later = 1.0 * (values[i] == np.arange(len(choices)))
            mu += later
    return np.array(mu)


def standardised(group, inputs):
    return (inputs[group["input_index"]] - group["input_mean"]) / group["input_deviation"]


def kernel(group, g, x, others):
    def w(x, a):
        s = np.minimum(a * x, 20)
        return x * np.divide(np.expm1(s), s, out=np.ones_like(s), where=s != 0)

    def z(x):
        return w(w(x, group["warp"][g]) @ group["metric"][g], group["second_warp"][g])

    def amplitude(x):
        return np.exp(np.minimum(x @ group["growth"][g], 20))

    def v(x):
        return w(x, group["warp"][g]) @ group["slopes"][g]

    r = np.linalg.norm(z(others) - z(x), axis=-1)
    rho = (1 + v(others) @ v(x)) * RHO[group["correlation"][g]](r)
    rho += group["roughness"][g] * RHO["matern32"](group["rough_rate"][g] * r)
    return amplitude(x) * amplitude(others) * rho + group["trend"][g] * (1 + others @ x)


def regress(group, inputs):
    x = standardised(group, inputs)
    if group["kind"] == "gp":
        pairs = zip(group["kernel_index"], group["dual"].T, strict=True)
        y = group["mean"] + [kernel(group, g, x, group["x"]) @ dual for g, dual in pairs]
        return y @ group["mixing"] if "mixing" in group else y
    if group["kind"] == "nn":
        h, n = group["input_scale"] * x, 1
        while f"matrix_{n}" in group:
            h = ACTIVATIONS[group["activation"]](h @ group[f"matrix_{n}"] + group[f"bias_{n}"])
            n += 1
        return np.r_[h, group["input_scale"] * x, 1] @ group["head"]
    terms = np.prod(x ** group["powers"], axis=1)
    if group["kind"] == "rbf":
        terms = np.r_[PHI[group["function"]](np.linalg.norm(group["x"] - x, axis=1)), terms]
    return terms @ group["factors"]


def tau(basis, t):
    c = basis["time_scale"]
    return t if np.isinf(c) else np.log(1 + (t - basis["times"][0]) / c)


def spline(basis, knots, values, t):
    """The not-a-knot cubic spline, as a cubic plus a truncated cube at each true knot."""
    h, R = np.diff(knots), basis["step_ratio"]
    breaks = [j for j in range(1, len(h)) if max(h[j] / h[j - 1], h[j - 1] / h[j]) > R]
    first = max([0, *(j for j in breaks if knots[j] < t)])
    last = min([len(h), *(j for j in breaks if knots[j] >= t)])
    knots, values = knots[first : last + 1], values[first : last + 1]

    def terms(t):
        degree = min(3, len(knots) - 1)
        return np.r_[t ** np.arange(degree + 1), np.maximum(t - knots[2:-2], 0) ** 3]

    return terms(t) @ np.linalg.inv([terms(knot) for knot in knots]) @ values


def stored_fields(file, mu):
    """The sum of modes ``[time, cell]`` at the stored times."""
    basis, regression = file["basis"], file["regression"]
    if basis["time_layout"] == "input":
        alpha = np.array([regress(regression, np.r_[mu, tau(basis, t)]) for t in basis["times"]])
    else:
        alpha = regress(regression, mu).reshape(len(basis["modes"]), -1).T
    return (basis["static"] + alpha @ basis["modes"]).reshape(len(basis["times"]), -1)


def bounded(file, u):
    p, low, high = (file["transform"][name] for name in ("power", "low", "high"))
    return np.clip(u, low if p == 1 or np.isfinite(low) else 0, high)


def untransformed(file, v):
    p, low = file["transform"]["power"], file["transform"]["low"]
    if p != 1:
        v = (low if np.isfinite(low) else 0) + (np.maximum(v, 0) ** (1 / p) if p else np.exp(v))
    return bounded(file, v)


def predict(file, values, time):
    basis, mu = file["basis"], positions(file, values)
    time = tau(basis, time)
    if basis["time_layout"] == "input":
        v = basis["static"] + regress(file["regression"], np.r_[mu, time]) @ basis["modes"]
        u = untransformed(file, v)
    else:
        stored = untransformed(file, stored_fields(file, mu))
        u = bounded(file, spline(basis, tau(basis, basis["times"]), stored, time))
    return u.reshape(json.loads(file["grid"]["field"])["shape"])


def deviation(file, values, time):
    bars, basis, mu = file["error_bars"], file["basis"], positions(file, values)
    times, time = tau(basis, basis["times"]), tau(basis, time)
    x, runs, nugget = standardised(bars, mu), bars["x"], bars["nugget"][0]
    K = np.array([kernel(bars, 0, run, runs) for run in runs])
    K += (nugget + 1e-15 * np.trace(K)) * np.eye(len(K))
    k = kernel(bars, 0, x, runs)
    v = max(kernel(bars, 0, x, x) - k @ np.linalg.solve(K, k), 1e-14) + nugget
    variance = (1 + v / bars["floor"]) ** bars["power"] * bars["deviation"] ** 2
    if "region" in bars:
        low, high = bars["region"]
        variance *= (1 + 20 * np.linalg.norm((x - np.clip(x, low, high)) / (high - low))) ** 2
    sums, band = stored_fields(file, mu), 1.959964 * np.sqrt(variance)
    below, u, above = (untransformed(file, sums + side * band) for side in (-1, 0, 1))
    variance = (np.maximum(above - u, u - below) / 1.959964) ** 2
    if time in times:
        return np.sqrt(variance[list(times).index(time)])
    j = np.searchsorted(times, time) - 1
    s = (time - times[j]) / (times[j + 1] - times[j])
    ends = np.clip([j, j + 1], 1, len(times) - 2)
    e = [spline(basis, np.delete(times, i), np.delete(u, i, 0), times[i]) - u[i] for i in ends]
    between = (4 * s * (1 - s) / bars["gap_factor"]) ** 2 * (e[0] ** 2 + e[1] ** 2) / 2
    return np.sqrt((1 - s) * variance[j] + s * variance[j + 1] + between)
