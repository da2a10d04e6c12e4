summary: Soft logical formulas, each on some columns and in its own region
params:
  # Layers
  formulas: {choices: [20, 40, 64, 128], default: 20}
  beta: {choices: [0.1, 0.4, 0.7, 1.0, 1.3, 1.6], default: 1.3}  # lower keeps fewer columns
  selection_penalty: {low: 0.01, high: 1.0, log: true, default: 1.0}
  # Inputs
  scaling: {choices: [quantile, robust, standard], default: quantile}
  one_hot_levels: 8
  category_width: 8
  max_inputs: 512  # embeddings narrow to stay near this many values a row
  # Training
  epochs: {low: 4, high: 120, log: true, default: 16}
  learning_rate: {low: 0.0030, high: 0.1, log: true, default: 0.03}
  embedding_rate: 1.0  # times the learning rate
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
