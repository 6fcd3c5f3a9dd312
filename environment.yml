# From the top of a clone: conda env create -f environment.yml && conda activate circuithunt
name: circuithunt
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
  - pip:
      - --constraint constraints.txt
      - --editable .[teach]
