# Built-in studies. `mcm use` copies one into params.yaml, where it can be edited.
demo:
  about: generated phantom frames and narrow networks, through every step in minutes
  note: synthetic phantom frames, narrow networks
  datasets: [phantoms]
  variants: [unetpp, mcm]
  settings:
    network: {width: 8}
    recipe: {size: 64, epochs: 10, optimizer: adamw, lr: 3.0e-3}
  analysis:
    baseline: unetpp
    comparisons: [{candidate: mcm, reference: unetpp}]

quick:
  about: a useful model of all your data, in a quarter of an hour on two cores
  one_split: true
  variants: [mcm_fast]

paper: &paper
  about: Tables 1-8 under the paper's protocol and settings
  protocol: paper
  variants: [unet, unetpp, unetpp_ds, pranet, sfa, caranet, ccm, mat, moa, mcm]
  use_dataset_recipes: true
  settings:
    # The paper's recipe, in place of a baseline's own.
    recipe:
      optimizer: sgd
      lr: 1.0e-3
      min_lr: 1.0e-5
      schedule: cosine
      weight_decay: 1.0e-4
      augmentation: paper
      scales: [1.0]
  analysis:
    baseline: unetpp
    comparisons:
      - {candidate: mcm, reference: unetpp_ds}
      - {candidate: mcm, reference: unetpp}
      - {candidate: mcm, reference: unet}
      - {candidate: mcm, reference: pranet}
      - {candidate: mcm, reference: sfa}
      - {candidate: mcm, reference: caranet}

rigorous:
  <<: *paper
  about: the paper's questions again, split by video, with a test set and three seeds
  protocol: grouped
  seeds: [0, 1, 2]
  settings: {}
  own_recipe: [pranet, caranet, mcm_fast, mcm_best]

cross_dataset:
  about: PraNet's protocol, for comparison with the literature
  protocol: given
  one_split: true
  variants: [unetpp, pranet, caranet, mcm]
  analysis:
    comparisons:
      - {candidate: mcm, reference: unetpp}
      - {candidate: mcm, reference: pranet}
      - {candidate: mcm, reference: caranet}

modules:
  about: Table 8 on out-of-fold scores, split by video
  folds: 5
  variants: [unetpp, ccm, mat, moa, mcm]
  use_dataset_recipes: true
  own_recipe: [mcm_fast, mcm_best]
  analysis:
    baseline: unetpp
    comparisons: [{candidate: mcm, reference: unetpp}]

loss_terms:
  about: MOALoss without each term, with eq. 23, and with a peaked boundary weight
  variants: [mcm, mcm_no_focal, mcm_no_dice, mcm_no_boundary, mcm_uncertainty, mcm_peaked]
  use_dataset_recipes: true
  analysis: {baseline: mcm}

transformer_blocks:
  about: where the transformer blocks sit, and how many there are
  variants: [mcm, mcm_encoder, mcm_decoder, mcm_deep, mcm_bottleneck, mcm_no_transformer]
  use_dataset_recipes: true
  analysis: {baseline: mcm}

input_size:
  about: inputs of 96, 128, 192 and 256 pixels
  variants: [mcm, mcm_128, mcm_192, mcm_256]
  analysis: {baseline: mcm}

seeds:
  about: how far the seed alone moves a score
  variants: [unetpp, mcm]
  seeds: [0, 1, 2, 3, 4]
  use_dataset_recipes: true
  own_recipe: [mcm_fast, mcm_best]
  analysis:
    baseline: unetpp
    comparisons: [{candidate: mcm, reference: unetpp}]
