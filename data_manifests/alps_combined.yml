name: alps_combined
description: Topography and mantle flow of the Alps, with six densities and two viscosities varied.
forward: nirb_cases.alps:simulate
# The scenario is that of Degen et al. (2025), section 3.2. The ranges are our choice. With the
# seeds they are those of lamem/combined.yml, so these runs are its twins in our own solver.
parameters:
  rho_sediments: {range: [2500, 2800], units: kg/m3}
  rho_upper_crust: {range: [2650, 2950], units: kg/m3}
  rho_lower_crust: {range: [2800, 3100], units: kg/m3}
  rho_lithosphere: {range: [3240, 3440], units: kg/m3}
  rho_slab: {range: [3220, 3420], units: kg/m3}
  rho_asthenosphere: {range: [3200, 3400], units: kg/m3}
  eta_lithosphere: {range: [3.0e+21, 3.0e+22], scale: log, units: Pa s}
  eta_asthenosphere: {range: [1.0e+20, 1.0e+21], scale: log, units: Pa s}
seeds: {training: 1, validation: 2}
inputs: [alps/litho1.npz, alps/etopo5.npz]
# The outside files' checksums in sources.yml, so that other data never meet these cached runs.
version: eucrust 78860fb9, moho e4bf709b
settings: {viscosity_mean: arithmetic}  # as in LaMEM
profiles:
  quick:
    training_runs: 24
    validation_runs: 6
    settings: {shape: [32, 28, 28], geometry: built-in}
  # The paper's run counts, on the columns of our LaMEM runs.
  full:
    training_runs: 100
    validation_runs: 15
    settings: {shape: [40, 32, 32], geometry: full}
# For the paper's recipe. The paper's own table of settings was not available.
networks:
  topography:
    command: >-
      nirb run alps_combined --profile full -o runs.nc &&
      nirb tune runs.nc --field topography --recipe paper --tolerance 1e-4 --activation sigmoid -o network.yml
    settings:
      layers: [64, 64, 64]
      activation: sigmoid
      learning_rate: 0.00254849985227742
      weight_decay: 1.1646731206553428e-07
      epochs: 360
      optimiser: lbfgs
      input_decay: 0
      members: 1
