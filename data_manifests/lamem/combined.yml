name: lamem_combined
description: The Alps in LaMEM, with six densities and two viscosities varied.
# The scenario and the numbers of runs are those of Degen et al. (2025), section 3.2.
# The ranges are our choice, and README.md says how they were chosen.
parameters:
  rho_sediments: {range: [2500, 2800], units: kg/m3}
  rho_upper_crust: {range: [2650, 2950], units: kg/m3}
  rho_lower_crust: {range: [2800, 3100], units: kg/m3}
  rho_lithosphere: {range: [3240, 3440], units: kg/m3}
  rho_slab: {range: [3220, 3420], units: kg/m3}
  rho_asthenosphere: {range: [3200, 3400], units: kg/m3}
  eta_lithosphere: {range: [3.0e+21, 3.0e+22], scale: log, units: Pa s}
  eta_asthenosphere: {range: [1.0e+20, 1.0e+21], scale: log, units: Pa s}
settings:
  markers: full-0
  time_step: 0.045
  solver_tolerance: 0.01
forward:
  command: >-
    python run.py {{manifest_folder}}/markers/{{markers}} {{rho_upper_crust}} {{rho_lower_crust}}
  templates: [alps.dat]
  output: alps.nc
  time_limit: 1800
inputs: [markers]
training_runs: 100
validation_runs: 15
seeds: {training: 1, validation: 2}
# For the paper's recipe. The paper's own table of settings was not available.
networks:
  topography:
    command: >-
      nirb tune data_manifests/lamem/combined.nc --field topography
      --recipe paper --tolerance 1e-4 --activation sigmoid -o network.yml
    settings:
      layers: [64, 64, 64]
      activation: sigmoid
      learning_rate: 0.02491419010534623
      weight_decay: 1.7082151218393109e-06
      epochs: 1080
      optimiser: lbfgs
      input_decay: 0
      members: 1
