description: A leak into a sandy aquifer, upstream of a silt lens and a well, in MODFLOW 6.
# Every value is our choice. The ranges were fixed before any surrogate was fitted.
parameters:
  # A medium to coarse sand, in which the water moves about 30 to 120 m a year.
  conductivity: {range: [10, 40], scale: log, units: m/d}
  # Along the flow. Half a cell is the least that the grid resolves.
  dispersivity: {range: [5, 25], scale: log, units: m}
  # From a solute that does not sorb to one that sorbs weakly.
  retardation: {range: [1, 2.5]}
  # From decay that limits the plume to decay that hardly matters in eight years.
  half_life: {range: [2, 20], scale: log, units: yr}
  # A farm's or a village's well, which draws on a strip of the aquifer about 10 to 500 m wide.
  pumping: {range: [20, 200], units: m3/d}
forward:
  command: >-
    python plume.py {{conductivity}} {{dispersivity}} {{retardation}} {{half_life}} {{pumping}}
  output: transport.ucn
keep_folders: false
training_runs: 60
validation_runs: 30
