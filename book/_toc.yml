format: jb-book
root: book/index
parts:
  - caption: The method, on three benchmarks
    numbered: 1
    chapters:
      - file: notebooks/01_method
      - file: notebooks/02_infiltration
      - file: notebooks/03_geothermal
      - file: notebooks/04_salt_dome
  - caption: The Alps
    numbered: 1
    chapters:
      - file: notebooks/05_alps_model
      - file: notebooks/06_alps_surface
      - file: notebooks/07_alps_depth
  - caption: Networks and other methods
    numbered: 1
    chapters:
      - file: notebooks/08_tuning
      - file: notebooks/09_plain_networks
      - file: notebooks/10_where_nirb_sits
  - caption: Surrogates at work
    numbered: 1
    chapters:
      - file: notebooks/11_trust
      - file: notebooks/12_sensitivity
      - file: notebooks/13_calibration
      - file: notebooks/14_own_simulator
      - file: notebooks/15_race
  - caption: The two regressors, from scratch
    numbered: 1
    chapters:
      - file: notebooks/16_gaussian_processes
      - file: notebooks/17_networks
  - caption: Fewer runs
    numbered: 1
    chapters:
      - file: notebooks/18_spending_runs
  - caption: About the book
    chapters:
      - file: book/reproduction
      - file: book/glossary
      - file: book/running
      - file: book/instructors
      - file: book/data
      - file: book/bibliography
  - caption: Reference
    chapters:
      - file: book/command
      - file: book/manifest
      - file: book/formats
      - file: book/api
      - file: book/benchmarks
      - file: book/changelog
      - file: book/contributing
