"""A geothermal doublet in OpenGeoSys, as the files of a study that a user might have written.

``nirb example --study doublet`` copies them to a folder. Nothing here is imported by a run.
"""

from pathlib import Path

#: The study's manifest. Its project file, its scripts and its boreholes lie beside it.
MANIFEST = Path(__file__).with_name("study.yml")

#: boreholes.csv is synthetic. It holds noisy readings of a run with this design and this rock.
#: tests/cases/doublet_boreholes.py makes it.
OLD_DOUBLET = {"spacing": 700.0, "rate": 0.045}
TRUE_ROCK = {"permeability": 2.6e-13, "porosity": 0.17}
