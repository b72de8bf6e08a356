# From this folder: conda env create -f environment.yml && conda activate nbtools
name: nbtools
channels:
  - conda-forge
dependencies:
  - python>=3.15
  - jupyterlab
  - ipywidgets
  - pandas
  - jinja2
  - pip
  - pip:
      - duckdb>=2.0.1
      - sqlglot[c]>=30.41
      - --editable .
