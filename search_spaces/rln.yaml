summary: An MLP that learns a penalty for each weight of its first layer
params:
  # Layers
  layers: {low: 2, high: 8, default: 4}
  min_width: {choices: [16, 32, 64, 128], default: 64}
  mean_log_penalty: {low: -12.0, high: -8.0, default: -12.0}
  penalty_rate: {choices: [100000, 1000000, 10000000], default: 100000}
  norm: {choices: [1, 2], default: 2}
  # Inputs
  scaling: {choices: [quantile, robust, standard], default: quantile}
  one_hot_levels: 8
  category_width: 8
  max_inputs: 512  # embeddings narrow to stay near this many values a row
  # Training
  epochs: {low: 4, high: 120, log: true, default: 16}
  learning_rate: {low: 0.0005, high: 0.03, log: true, default: 0.006}
  embedding_rate: 3.0  # times the learning rate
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
