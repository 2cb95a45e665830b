name: alps_today
description: Height and surface motion of today's Alps, from density contrasts, viscosities and ice.
forward: nirb_cases.alps:today
# The ranges are our choice.
parameters:
  sediment_deficit: {range: [0, 400], units: kg/m3}
  lower_crust_excess: {range: [0, 250], units: kg/m3}
  moho_contrast: {range: [200, 500], units: kg/m3}
  adria_excess: {range: [0, 200], units: kg/m3}
  lithosphere_excess: {range: [0, 80], units: kg/m3}
  slab_excess: {range: [0, 40], units: kg/m3}
  eta_lithosphere: {range: [5.0e+20, 2.0e+22], scale: log, units: Pa s}
  eta_asthenosphere: {range: [1.0e+20, 2.0e+21], scale: log, units: Pa s}
  ice_volume: {range: [40000, 130000], units: km3}
seeds: {training: 7, validation: 8}
inputs: [alps/litho1.npz, alps/etopo5.npz]
# The outside files' checksums in sources.yml, so that other data never meet these cached runs.
version: eucrust 78860fb9, moho e4bf709b, ice b7e26db4
profiles:
  quick:
    training_runs: 40
    validation_runs: 6
    settings: {shape: [24, 24, 32], geometry: built-in}
  full:
    training_runs: 70
    validation_runs: 12
    settings: {shape: [24, 54, 72], geometry: full}
