"""The sets of the race. Each gives the training and the validation runs of one field."""

from pathlib import Path

from nirb_cases import alps
from nirb_tools import load_manifest, open_snapshots, simulate

HERE = Path(__file__).parent
#: For the book's studies, the race's own validation runs and their seed, which no chapter uses.
FRESH, SEED = 30, 15

#: By name: the study and its field. Our defaults were developed on these studies' training runs.
BOOK = {
    "Alps, topography": ("alps_combined", lambda runs: runs.topography),
    "Alps, uplift": ("alps_combined", lambda runs: runs.uplift),
    "Alps, vx at 200 km": ("alps_combined", lambda runs: runs.vx.sel(depth=200, method="nearest")),
    "infiltration": ("infiltration", lambda runs: runs.pressure_head),
    "convecting geothermal": ("geothermal_convecting", lambda runs: runs.temperature),
    "salt dome": ("salt_dome", lambda runs: runs.temperature),
}
#: By name: a manifest or stored runs, the field, and its units, which a solver's file may lack.
#: These come from solvers that we did not write. Develop no default on them.
OUTSIDE = {
    "MODFLOW 6 plume": (HERE / "plume" / "plume.yml", "concentration", "mg/l"),
    "OpenGeoSys doublet": (HERE / "doublet" / "doublet.yml", "T", "°C"),
    "LaMEM topography": (alps.LAMEM / "combined.nc", "topography", "m"),
}


def load(name):
    """The training and the validation runs of a set, in memory."""
    if name in OUTSIDE:
        path, field, units = OUTSIDE[name]
        both = open_snapshots(path) if path.suffix == ".nc" else simulate(path, workers=1)
        return [runs[field].compute().assign_attrs(units=units) for runs in both]
    study, select = BOOK[name]
    manifest = load_manifest(study)
    seeds = manifest.seeds.model_copy(update={"validation": SEED})
    manifest = manifest.model_copy(update={"seeds": seeds})
    both = simulate(manifest, profile="full", validation_runs=FRESH, workers=1)
    return [select(runs).copy() for runs in both]
