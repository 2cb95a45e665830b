name: alps_density
description: Topography and mantle flow of the Alps, with six densities varied.
forward: nirb_cases.alps:simulate
# The scenario is that of Degen et al. (2025), section 3.2. The ranges are our choice. With the
# seeds they are those of lamem/density.yml, so these runs are its twins in our own solver.
parameters:
  rho_sediments: {range: [2500, 2800], units: kg/m3}
  rho_upper_crust: {range: [2650, 2950], units: kg/m3}
  rho_lower_crust: {range: [2800, 3100], units: kg/m3}
  rho_lithosphere: {range: [3240, 3440], units: kg/m3}
  rho_slab: {range: [3220, 3420], units: kg/m3}
  rho_asthenosphere: {range: [3200, 3400], units: kg/m3}
seeds: {training: 3, validation: 4}
inputs: [alps/litho1.npz, alps/etopo5.npz]
# The outside files' checksums in sources.yml, so that other data never meet these cached runs.
version: eucrust 78860fb9, moho e4bf709b
settings: {viscosity_mean: arithmetic}  # as in LaMEM
# The paper's run counts.
training_runs: 100
validation_runs: 15
profiles:
  quick:
    settings: {shape: [16, 16, 20], geometry: built-in}
  full:  # on the columns of our LaMEM runs
    settings: {shape: [20, 32, 32], geometry: full}
