# Both programs come with OpenGeoSys. The mesh is the same in every run: squares of 50 m.
set -e
generateStructuredMesh -e quad --lx 2400 --ly 1600 --nx 48 --ny 32 -o reservoir.vtu
ogs -l warn doublet.prj
