summary: Networks distilled from groups of boosted trees, plus a DeepFM on binned columns
params:
  # Layers
  trees: {choices: [50, 100, 200], default: 100}
  leaves: {choices: [16, 32, 64, 128], default: 32}
  groups: 5
  max_rows: 100000
  layers: {low: 2, high: 4, default: 2}
  width: {choices: [32, 64, 100], default: 64}
  pretraining: 0.2  # of the leaf embeddings; times the epochs
  # Every `distilling_epochs`, the trees' share of the loss is multiplied by `distilling_decay`.
  distilling_epochs: {low: 1, high: 10, log: true, default: 1}
  distilling_decay: {choices: [0.7, 0.9], default: 0.7}
  # Inputs
  scaling: {choices: [quantile, robust, standard], default: quantile}
  one_hot_levels: 8
  category_width: 8
  max_inputs: 512  # embeddings narrow to stay near this many values a row
  # Training
  epochs: {low: 4, high: 120, log: true, default: 12}
  learning_rate: {low: 0.0005, high: 0.03, log: true, default: 0.01}
  embedding_rate: 3.0  # times the learning rate
  weight_decay: {low: 0.001, high: 1.0, log: true, default: 0.01}
  patience: 0.3  # a share of the epochs; 0 keeps the last epoch
  epoch_share: 1.0  # the share of the rows that an epoch sees
  batch_size: 0  # 0 chooses it from the rows and epochs
  optimizer: {default: adamw, allowed: [adamw, qhadam]}
  beta2: 0.99
  max_gradient_norm: 0.0  # 0 is no limit
  schedule: {default: one_cycle, allowed: [one_cycle, cosine_cycle, flat_cosine, constant]}
  averaging: {default: moving, allowed: [moving, checkpoints, none]}
  precision: float32
portfolio:
  - {}
