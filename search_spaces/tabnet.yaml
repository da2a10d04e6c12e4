summary: Decision steps that each attend to a sparse choice of columns
params:
  # Layers
  width: {low: 8, high: 64, log: true, default: 16}  # of the decision, and of the attention
  steps: {low: 2, high: 8, log: true, default: 3}
  shared_layers: {low: 1, high: 3, default: 1}
  own_layers: {low: 1, high: 3, default: 1}
  gamma: {low: 1.0, high: 2.0, default: 1.3}  # at 1, a column is used only once
  alpha: {choices: [1.5, 2.0], default: 1.5}  # of the masks' entmax; 2 is sparsemax
  start_sharpness: {low: 0.03, high: 1.0, log: true, default: 0.1}  # low starts the masks nearly even
  sparsity: {low: 0.00001, high: 0.01, log: true, default: 0.001}
  # Inputs
  scaling: {choices: [quantile, robust, standard], default: quantile}
  one_hot_levels: 8
  category_width: 8
  max_inputs: 512  # embeddings narrow to stay near this many values a row
  # Training
  epochs: {low: 4, high: 120, log: true, default: 16}
  learning_rate: {low: 0.0020, high: 0.05, log: true, default: 0.02}
  embedding_rate: 1.0  # times the learning rate
  weight_decay: {low: 0.001, high: 1.0, log: true, default: 0.1}
  patience: 0.3  # a share of the epochs; 0 keeps the last epoch
  epoch_share: 1.0  # the share of the rows that an epoch sees
  batch_size: 0  # 0 chooses it from the rows and epochs
  optimizer: {default: adamw, allowed: [adamw, qhadam]}
  beta2: 0.99
  max_gradient_norm: 1.0  # 0 is no limit
  schedule: {default: one_cycle, allowed: [one_cycle, cosine_cycle, flat_cosine, constant]}
  averaging: {default: moving, allowed: [moving, checkpoints, none]}
  precision: float32
portfolio:
  - {}
