# The study in params.yaml, as a graph. `check` validates that file before anything is deleted, and
# writes each stage's config to outputs/plan with the hash of its data and of its step's code.
stages:
  check:
    cmd: mcm stage check
    always_changed: true # only mcm can tell whether mcm was upgraded
    deps: [data]
    outs:
      - outputs/plan: {cache: false, persist: true}

  prepare:
    matrix:
      split: ${study.splits}
    cmd: mcm stage prepare ${key}
    deps:
      - outputs/plan/prepare/${key}.json
      - data/splits/${key}.json
    outs:
      - outputs/prepare/${key}

  train:
    matrix: &cells
      split: ${study.splits}
      variant: ${study.variants}
      seed: ${study.seeds}
    cmd: mcm stage train ${key}
    deps:
      - outputs/plan/train/${key}.json
      - outputs/prepare/${item.split}/prepared.json
    outs:
      - outputs/train/${key}/model
      - outputs/train/${key}/cost.json
    plots:
      - outputs/train/${key}/history.csv: {x: epoch, y: val_dice}

  evaluate:
    matrix: *cells
    cmd: mcm stage evaluate ${key}
    deps:
      - outputs/plan/evaluate.json
      - outputs/prepare/${item.split}/prepared.json
      - outputs/train/${key}/model
    outs:
      - outputs/evaluate/${key}/frames.csv
      - outputs/evaluate/${key}/predictions.npz
    metrics:
      - outputs/evaluate/${key}/summary.json

  ablate:
    cmd: mcm stage ablate
    deps: [outputs/plan/ablate.json, outputs/evaluate]
    outs: [outputs/ablate]

  significance:
    cmd: mcm stage significance
    deps: [outputs/plan/significance.json, outputs/evaluate]
    outs: [outputs/significance]

  report:
    cmd: mcm stage report
    deps:
      - outputs/plan/report.json
      - outputs/train
      - outputs/evaluate
      - outputs/ablate
      - outputs/significance
    outs: [outputs/report]

  register:
    cmd: mcm stage register
    always_changed: true # MLflow may have been emptied or replaced
    deps: [outputs/report]
