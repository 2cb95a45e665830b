name: lamem_density
description: The Alps in LaMEM, with six densities varied.
# The scenario and the numbers of runs are those of Degen et al. (2025), section 3.2.
# The ranges are our choice, and README.md says how they were chosen.
parameters:
  rho_sediments: {range: [2500, 2800], units: kg/m3}
  rho_upper_crust: {range: [2650, 2950], units: kg/m3}
  rho_lower_crust: {range: [2800, 3100], units: kg/m3}
  rho_lithosphere: {range: [3240, 3440], units: kg/m3}
  rho_slab: {range: [3220, 3420], units: kg/m3}
  rho_asthenosphere: {range: [3200, 3400], units: kg/m3}
settings:
  eta_lithosphere: 1.0e+22
  eta_asthenosphere: 2.0e+20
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
seeds: {training: 3, validation: 4}
# For the paper's recipe. The paper's own table of settings was not available.
networks:
  topography:
    command: >-
      nirb tune data_manifests/lamem/density.nc --field topography
      --recipe paper --tolerance 1e-4 --activation sigmoid -o network.yml
    settings:
      layers: [16, 16, 16]
      activation: sigmoid
      learning_rate: 0.008433633337952192
      weight_decay: 9.995813920823649e-08
      epochs: 40
      optimiser: lbfgs
      input_decay: 0
      members: 1
  vx:
    command: >-
      nirb tune data_manifests/lamem/density.nc --field vx
      --recipe paper --tolerance 1e-4 --activation sigmoid -o network.yml
    settings:
      layers: [32, 32]
      activation: sigmoid
      learning_rate: 0.011418581028573094
      weight_decay: 8.609346036069159e-07
      epochs: 1080
      optimiser: lbfgs
      input_decay: 0
      members: 1
