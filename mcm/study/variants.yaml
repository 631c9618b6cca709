# Built-in variants. A key that is left out has the default in its section's config.py.
unet:
  network: {architecture: unet}
unetpp: {}
unetpp_ds:
  network: {deep_supervision: true}
  loss: {head_decay: 1.0}
ccm:
  network: {ccm: true}
mat:
  network: {transformer: all}
moa:
  loss: {name: moa}
mcm:
  network: &mcm {ccm: true, transformer: all}
  loss: {name: moa}

pranet:
  network: {architecture: pranet, backbone: res2net50d.in1k}
  loss: {name: structure}
  recipe: &pranet_recipe
    size: 352
    epochs: 20
    batch_size: 16
    optimizer: adam
    lr: 1.0e-4
    schedule: constant
    weight_decay: 0.0
    augmentation: none
    scales: [0.75, 1.0, 1.25]
caranet:
  network: {architecture: caranet, backbone: res2net101d.in1k}
  loss: {name: structure}
  recipe: *pranet_recipe
sfa:
  network: {architecture: sfa}
  loss: {name: sfa}

# Beyond the paper: a pretrained encoder.
mcm_fast:
  network: &vit
    architecture: vit
    backbone: vit_small_patch14_reg4_dinov2.lvd142m
    backbone_size: 252
    backbone_blocks: 8
    frozen_blocks: 3
    frozen_mlps: true
    deep_supervision: true
  loss: &vit_loss {name: bce_iou, head_decay: 0.5}
  recipe: &fine_tuning
    size: 252
    first_size: 140
    epochs: 12
    epoch_frames: 2000
    batch_size: 4
    optimizer: adamw
    lr: 2.0e-3
    backbone_lr_share: 0.05
    min_lr: 0.0
    schedule: trapezoid
    weight_decay: 0.01
    augmentation: strong
mcm_best:
  network:
    <<: *vit
    backbone: vit_base_patch14_reg4_dinov2.lvd142m
    backbone_size: 308
    backbone_blocks: 10
    flips: true
  loss: *vit_loss
  recipe: {<<: *fine_tuning, size: 308, epochs: 8, backbone_lr_share: 0.03}

# The paper's future work. Each differs from `mcm` in one thing.
mcm_no_focal: {network: *mcm, loss: {name: moa, terms: [dice, boundary]}}
mcm_no_dice: {network: *mcm, loss: {name: moa, terms: [focal, boundary]}}
mcm_no_boundary: {network: *mcm, loss: {name: moa, terms: [focal, dice]}}
mcm_uncertainty: {network: *mcm, loss: {name: moa, weighting: uncertainty}}
mcm_peaked: {network: *mcm, loss: {name: moa, boundary_weight: peaked}}
mcm_encoder: {network: {<<: *mcm, transformer: encoder}, loss: {name: moa}}
mcm_decoder: {network: {<<: *mcm, transformer: decoder}, loss: {name: moa}}
mcm_deep: {network: {<<: *mcm, transformer_from_level: 2}, loss: {name: moa}}
mcm_bottleneck: {network: {<<: *mcm, transformer_from_level: 4}, loss: {name: moa}}
mcm_no_transformer: {network: {<<: *mcm, transformer: none}, loss: {name: moa}}
mcm_128: {network: *mcm, loss: {name: moa}, recipe: {size: 128}}
mcm_192: {network: *mcm, loss: {name: moa}, recipe: {size: 192}}
mcm_256: {network: *mcm, loss: {name: moa}, recipe: {size: 256}}
