# What the MCM-UNet++ paper reports. None of this was measured here.
datasets:
  kvasir_seg:
    title: Kvasir-SEG
    split: [1000, 800, 200] # Table 1: total, training, validation
    recipe: [96, 100, 8, 0.9] # Table 2: size, epochs, batch size, momentum
    comparison: # Table 4: Dice, IoU
      unet: [0.7900, 0.7300]
      unetpp: [0.8210, 0.7430]
      pranet: [0.8980, 0.8400]
      sfa: [0.7230, 0.6110]
      caranet: [0.9180, 0.8650]
      mcm: [0.9563, 0.9278]
  cvc_clinicdb:
    title: CVC-ClinicDB
    split: [612, 489, 123]
    recipe: [96, 200, 8, 0.937]
    comparison:
      unet: [0.7800, 0.7500]
      unetpp: [0.7940, 0.7290]
      pranet: [0.8990, 0.8490]
      sfa: [0.7000, 0.6070]
      caranet: [0.9360, 0.8870]
      mcm: [0.9191, 0.8616]
    extended: # Table 5: precision, recall, specificity, accuracy, MAE, HD95
      mcm: [0.8947, 0.9045, 0.9923, 0.9854, 0.0158, 5.2387]
    wilcoxon: # Table 6, by candidate and reference: Dice difference, p for Dice, p for IoU
      mcm: {unetpp_ds: [0.0231, 5.32e-8, 2.04e-8]}
  cvc_colondb:
    title: CVC-ColonDB
    split: [380, 304, 76]
    recipe: [96, 100, 4, 0.9]
    comparison:
      unet: [0.4600, 0.3300]
      unetpp: [0.4830, 0.4100]
      pranet: [0.7090, 0.6400]
      sfa: [0.4690, 0.3470]
      caranet: [0.7730, 0.6890]
      mcm: [0.8593, 0.7896]
    extended:
      mcm: [0.8422, 0.8202, 0.9896, 0.9808, 0.0233, 5.4527]
    ablation: # Table 8: Dice, IoU
      unetpp: [0.4830, 0.4100]
      ccm: [0.8012, 0.7307]
      mat: [0.7822, 0.7041]
      moa: [0.8172, 0.7534]
      mcm: [0.8593, 0.7896]
  etis_larib:
    title: ETIS-Larib
    split: [196, 156, 40]
    recipe: [128, 200, 4, 0.937]
    comparison:
      unet: [0.3980, 0.3250]
      unetpp: [0.4010, 0.3440]
      pranet: [0.6280, 0.5670]
      sfa: [0.2970, 0.2170]
      caranet: [0.7470, 0.6720]
      mcm: [0.8334, 0.7407]
    extended:
      mcm: [0.7711, 0.7212, 0.9930, 0.9857, 0.0143, 16.8364]

methods:
  unet: U-Net
  unetpp: U-Net++
  unetpp_ds: U-Net++ (DS)
  pranet: PraNet
  sfa: SFA-like
  caranet: CaraNet
  ccm: U-Net++ with CCM
  mat: U-Net++ with MAT
  moa: U-Net++ with MOALoss
  mcm: MCM-UNet++

channels: [32, 64, 128, 256, 512] # Table 3

components: # Table 7: complexity, parameters
  3×3 convolution: [O(9·HWC²), 9C²]
  Standard self-attention: [O((HW)²C), 3C²]
  MATransformerBlock: [O(HW(H+W)C), 3C² + k]
  CCM: [O(HWC), negligible]
