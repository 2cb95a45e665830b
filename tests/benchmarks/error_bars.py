"""Cross-validation, error bars and screening, on problems on which none of them was developed."""

import warnings
from itertools import product

import numpy as np
import xarray as xr
from scipy.special import erf, erfc
from scipy.stats import gmean

import nirb_core as nirb

X = np.linspace(0.02, 1, 30)
UNIT = [nirb.Parameter(name, 0, 1) for name in "abc"]


def cooling_plate(a, b, c):
    return (1200 + 200 * c) * erf(X / np.sqrt((0.2 + 0.6 * a) * (0.8 + 0.5 * b)))


def locked_fault(a, b, c):
    return (1 + a) * np.arctan((X - 0.4 - 0.2 * b) / (0.15 + 0.3 * c))


def flexure(a, b, c):
    s = X / (0.2 + 0.2 * a)
    return (1 + b) * np.exp(-s) * (np.cos(s) + c * np.sin(s))


def water_table(a, b, c):
    return np.sqrt((1 + a) ** 2 * (1 - X) + X + (1 + 3 * b) / (1 + c) * X * (1 - X))


def intrusion(a, b, c):
    half, spread = 0.1 + 0.2 * a, np.sqrt(0.02 + 0.1 * b)
    return (600 + 300 * c) * (erfc((X - half) / spread) - erfc((X + half) / spread)) + 200 * X


def compaction(a, b, c):
    porosity = (0.3 + 0.3 * a) * np.exp(-(1 + 3 * b) * X)
    return (2 + 2 * c) ** (1 - porosity) * 0.6**porosity


def tide(a, b, c):
    s = X * np.sqrt((4 + 8 * a) / (1 + b))
    return np.exp(-s) * np.sin(1 + c - s)


def scarp(a, b, c):
    return (1 + c) * erf((X - 0.5) / np.sqrt(0.02 * 5**a)) + b * X


FIELDS = cooling_plate, locked_fault, flexure, water_table, intrusion, compaction, tide, scarp


def runs(field, design):
    coords = {p.name: ("sample", v, p.attrs) for p, v in zip(UNIT, design.T, strict=True)}
    return xr.DataArray(field(*design.T[..., None]), coords, ("sample", "x"))


def hypercube(count, seed):
    return nirb.latin_hypercube(UNIT, count, seed).to_numpy()


def grid(*counts):
    return np.array(list(product(*(np.linspace(0, 1, count) for count in counts))))


def clusters(count, each, reach, seed):
    centres = reach + (1 - 2 * reach) * hypercube(count, seed).repeat(each, axis=0)
    return centres + np.random.default_rng(seed).uniform(-reach, reach, centres.shape)


def sweeps(base):
    return np.unique(base + np.kron(grid(5) - base, np.eye(3)), axis=0)


def suggested(field, design, *batches):
    for count in batches:
        design = np.vstack([design, nirb.suggest(nirb.fit(runs(field, design)), count)])
    return design


DESIGNS = {
    "hypercube of 30": lambda field, seed: hypercube(30, seed),
    "16 runs and 24 suggested": lambda field, seed: suggested(field, hypercube(16, seed), 8, 8, 8),
    "grid of 3 x 3 x 3": lambda field, seed: grid(3, 3, 3),
    "grid of 4 x 4 x 4": lambda field, seed: grid(4, 4, 4),
    "that grid and 12 suggested": lambda field, seed: suggested(field, grid(4, 4, 4), 12),
    "sweeps": lambda field, seed: sweeps(0.5),
    "sweeps from a corner": lambda field, seed: sweeps(0.0),
    "6 clusters of 6": lambda field, seed: clusters(6, 6, 0.06, seed),
    "10 clusters of 3": lambda field, seed: clusters(10, 3, 0.03, seed),
    "short of the edges": lambda field, seed: 0.1 + 0.8 * hypercube(30, seed),
}


def just_beyond(design):
    """Each run has one parameter moved out of its range, by up to a tenth of it."""
    random, moved = np.random.default_rng(0), design.copy()
    beyond = 0.5 + random.choice([-1, 1], len(design)) * random.uniform(0.5, 0.6, len(design))
    moved[np.arange(len(design)), random.integers(3, size=len(design))] = beyond
    return moved


def coverage_beyond(model, field, design):
    true = runs(field, just_beyond(design))
    error = abs(model.predict(true, extrapolate=True) - true)
    return np.mean(error <= 1.96 * model.uncertainty(true, extrapolate=True))


def honesty(name):
    new, rows = nirb.random_design(UNIT, 2000, seed=99).to_numpy(), []
    for seed, field in enumerate(FIELDS, 200):
        model = nirb.fit(runs(field, DESIGNS[name](field, seed)))
        band = model.coverage(runs(field, new))
        ratios = model.cross_validation.rmse / band.rmse, band.deviation / band.rmse
        rows.append([*ratios, band.coverage, coverage_beyond(model, field, new)])
    stated, width, coverage, beyond = np.transpose(rows)
    print(
        f"{name}: cross-validated over true error {gmean(stated):.2f} ({stated.min():.2f} to "
        f"{stated.max():.2f}, {np.sum(abs(np.log2(stated)) > 1)} beyond 2); deviation over RMSE "
        f"{gmean(width):.2f} (at most {width.max():.1f}, {np.sum(width > 3)} above 3); coverage "
        f"{coverage.mean():.3f} (least {coverage.min():.3f}, {np.sum(coverage < 0.9)} under 0.9); "
        f"beyond the ranges {beyond.mean():.3f} (least {beyond.min():.3f})",
        flush=True,
    )


def refusal(field):
    try:
        nirb.fit(field, regressor="polynomial")  # Screening is the same for every regressor.
    except ValueError as error:
        return str(error)
    return ""


def screening():
    """Honest sets are smooth, noisy, or have jumps. In the smooth ones, two runs are swapped."""
    found, refused, passed = [], [], []
    new = nirb.random_design(UNIT, 2000, seed=99).to_numpy()
    for seed, (field, count) in enumerate(product(FIELDS, (12, 16, 24, 40, 60, 100) * 3), 7000):
        random = np.random.default_rng(seed)
        smooth = runs(field, random.random((count, 3)))
        spread = smooth.std("sample")
        noisy = smooth + 0.2 * spread.values * random.standard_t(3, (count, 1))
        branches = smooth + 3 * spread * (smooth.a + smooth.b * smooth.c > random.uniform(0.2, 1.4))
        patchy = smooth + 3 * spread * (np.sin(8 * smooth.a) * np.sin(5 * smooth.b) > 0)
        refused += [bool(refusal(honest)) for honest in (smooth, noisy, branches, patchy)]
        pair = np.sort(random.choice(count, 2, replace=False))
        smooth[pair] = smooth[pair[::-1]].values
        told = refusal(smooth)
        found.append(f"Runs {pair[0]} and {pair[1]} seem swapped" in told)
        if not told:
            model = nirb.fit(smooth)
            band = model.coverage(runs(field, new))
            passed.append([model.cross_validation.rmse / band.rmse, band.coverage])
    by_count = np.reshape(found, (-1, 6)).sum(axis=0)
    print(f"Swaps found: {sum(found)} of {len(found)}; from 12 runs to 100, {by_count}")
    stated, coverage = np.transpose(passed)
    print(
        f"In the {len(passed)} that pass: cross-validated over true error {stated.min():.2f} to "
        f"{stated.max():.2f}; coverage {coverage.mean():.3f} (least {coverage.min():.3f})"
    )
    print(f"Honest sets refused: {np.reshape(refused, (-1, 4)).sum(axis=0)} of {len(found)} each")


if __name__ == "__main__":
    warnings.simplefilter("ignore", nirb.FewSnapshotsWarning)
    for name in DESIGNS:
        honesty(name)
    screening()
