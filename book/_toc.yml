format: jb-book
root: book/index
parts:
  - caption: The method and its tools
    numbered: 1
    chapters:
      - file: notebooks/01_method
      - file: notebooks/02_gaussian_processes
      - file: notebooks/03_networks
  - caption: Three benchmarks
    numbered: 1
    chapters:
      - file: notebooks/04_infiltration
      - file: notebooks/05_geothermal
      - file: notebooks/06_salt_dome
  - caption: The Alps
    numbered: 1
    chapters:
      - file: notebooks/07_alps_model
      - file: notebooks/08_alps_surface
      - file: notebooks/09_alps_depth
  - caption: Networks and other methods
    numbered: 1
    chapters:
      - file: notebooks/10_tuning
      - file: notebooks/11_plain_networks
      - file: notebooks/12_where_nirb_sits
  - caption: Surrogates at work
    numbered: 1
    chapters:
      - file: notebooks/13_trust
      - file: notebooks/14_sensitivity
      - file: notebooks/15_calibration
      - file: notebooks/16_spending_runs
      - file: notebooks/17_own_simulator
      - file: notebooks/18_doublet
  - caption: Outlook
    numbered: 1
    chapters:
      - file: notebooks/19_outlook
  - caption: Appendix
    numbered: 1
    chapters:
      - file: notebooks/20_race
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
      - file: book/python
      - file: book/api
      - file: book/formats
      - file: book/benchmarks
      - file: book/changelog
      - file: book/contributing
