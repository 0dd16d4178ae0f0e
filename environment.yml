# Real fairseq, for --backend fairseq and its tests. conda-forge builds it for Python 3.10 on x86-64 only.
#   micromamba create -y -n nmt-curriculum -f environment.yml && micromamba run -n nmt-curriculum pip install .
name: nmt-curriculum
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.10
  - fairseq=0.12.3
  - pytorch=2.10.*=cpu*  # for a GPU: pytorch=2.10.*=cuda*
  - pip
  # For the image models and the word study's parser.
  - torchvision
  - timm
  - spacy
  - spacy-model-en_core_web_sm
  - click
