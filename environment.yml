# From this folder: conda env create -f environment.yml && conda activate nbtools
name: nbtools
channels:
  - conda-forge
dependencies:
  - python>=3.15
  - cxx-compiler # for pyfarmhash, which has no wheel
  - pip
  - pip: # conda-forge lacks Python 3.15 builds for some of these
      - jupyterlab
      - ipywidgets
      - duckdb
      - pandas
      - jinja2
      - sqlglot[c]
      - --editable .
