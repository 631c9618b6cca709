# All that changes results. `mcm use` and `mcm data add` write here, and so can you.
# study.settings overrides a dataset's recipe, which overrides a variant's.
study:
  name: demo
  splits: [phantoms_grouped]
  variants: [unetpp, mcm]
  seeds: [0]
  note: synthetic phantom frames, narrow networks
  settings:
    network: {width: 8}
    recipe: {size: 64, epochs: 10, optimizer: adamw, lr: 0.003}
  analysis:
    baseline: unetpp
    comparisons: [{candidate: mcm, reference: unetpp}]
datasets:
  phantoms:
    synthetic: true
splits:
  phantoms_grouped:
    protocol: grouped
    datasets: [phantoms]
variants: {}
