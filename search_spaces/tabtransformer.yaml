summary: A transformer on the categories, then an MLP with the numbers
params:
  # Layers
  layers: {low: 1, high: 6, log: true, default: 1}
  heads: {choices: [2, 4, 8], default: 2}
  dropout: {low: 0.0, high: 0.5, default: 0.1}
  attention_dropout: {choices: [0.0, 0.1, 0.3], default: 0.0}
  min_width: {choices: [64, 128, 256], default: 128}  # of the MLP
  # Inputs
  scaling: {choices: [quantile, robust, standard], default: quantile}
  category_width: {choices: [8, 16, 32], default: 16}
  max_inputs: 512  # embeddings narrow to stay near this many values a row
  # Training
  epochs: {low: 4, high: 120, log: true, default: 12}
  learning_rate: {low: 0.0005, high: 0.03, log: true, default: 0.006}
  embedding_rate: 1.0  # times the learning rate
  weight_decay: {low: 0.001, high: 1.0, log: true, default: 0.1}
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
