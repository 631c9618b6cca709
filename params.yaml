# All that changes results. `mcm use` and `mcm data add` write here, and so can you.
# study.settings overrides a dataset's recipe, which overrides a variant's.
study:
  name: demo
  splits: [phantoms_grouped]
  variants: [unetpp, mcm]
  seeds: [0]
  note: synthetic phantom frames, narrow networks
  settings:
    network:
      width: 8
    recipe:
      size: 64
      epochs: 10
      optimizer: adamw
      lr: 0.003
  analysis:
    baseline: unetpp
    comparisons:
    - candidate: mcm
      reference: unetpp
datasets:
  phantoms:
    synthetic: true
splits:
  phantoms_grouped:
    protocol: grouped
    datasets: [phantoms]
variants:
  unetpp:
    network:
      architecture: unetpp
      width: 32
      deep_supervision: false
      ccm: false
      transformer: none
      transformer_from_level: 0
    loss:
      name: bce_dice
      head_decay: 0.7
      terms: [focal, dice, boundary]
      weighting: sigmoid
      boundary_weight: paper
    recipe:
      size: 96
      epochs: 100
      batch_size: 8
      optimizer: sgd
      lr: 0.001
      min_lr: 1e-05
      schedule: cosine
      momentum: 0.9
      weight_decay: 0.0001
      augmentation: paper
      scales: [1.0]
      precision: auto
  mcm:
    network:
      architecture: unetpp
      width: 32
      deep_supervision: false
      ccm: true
      transformer: all
      transformer_from_level: 0
    loss:
      name: moa
      head_decay: 0.7
      terms: [focal, dice, boundary]
      weighting: sigmoid
      boundary_weight: paper
    recipe:
      size: 96
      epochs: 100
      batch_size: 8
      optimizer: sgd
      lr: 0.001
      min_lr: 1e-05
      schedule: cosine
      momentum: 0.9
      weight_decay: 0.0001
      augmentation: paper
      scales: [1.0]
      precision: auto
