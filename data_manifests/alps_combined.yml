name: alps_combined
description: Topography and mantle flow of the Alps, with six densities and two viscosities varied.
forward: nirb_cases.alps:simulate
# The scenario is that of Degen et al. (2025), section 3.2. The ranges are our choice.
parameters:
  rho_sediments: {range: [2300, 2500], units: kg/m3}
  rho_upper_crust: {range: [2700, 2800], units: kg/m3}
  rho_lower_crust: {range: [2850, 3000], units: kg/m3}
  rho_lithosphere: {range: [3300, 3350], units: kg/m3}
  rho_slab: {range: [3320, 3380], units: kg/m3}
  rho_asthenosphere: {range: [3280, 3320], units: kg/m3}
  eta_lithosphere: {range: [1.0e+21, 3.0e+22], scale: log, units: Pa s}
  # A weaker asthenosphere would move the slabs too far for the linearised solver.
  eta_asthenosphere: {range: [1.0e+20, 1.0e+21], scale: log, units: Pa s}
seeds: {training: 1, validation: 2}
inputs: [alps/litho1.npz, alps/etopo5.npz]
# The outside files' checksums in sources.yml, so that other data never meet these cached runs.
version: eucrust 78860fb9, tomography 9501974f
profiles:
  quick:
    training_runs: 24
    validation_runs: 6
    settings: {shape: [32, 28, 28], geometry: built-in}
  # The paper's run counts, on a grid half as fine as its 96 x 96 x 128.
  full:
    training_runs: 100
    validation_runs: 15
    settings: {shape: [64, 48, 48], geometry: full}
# For the paper's recipe. The paper's own table of settings was not available.
networks:
  topography:
    command: >-
      nirb run alps_combined --profile full -o runs.nc &&
      nirb tune runs.nc --field topography --recipe paper --tolerance 1e-4 --activation sigmoid -o network.yml
    settings:
      layers: [16, 16]
      activation: sigmoid
      learning_rate: 0.0015512071610085411
      weight_decay: 1.3115203725462396e-11
      epochs: 360
      optimiser: lbfgs
      input_decay: 0
      members: 1
