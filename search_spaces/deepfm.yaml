summary: A factorisation machine and an MLP on the same embeddings
params:
  # Layers
  layers: {low: 2, high: 3, default: 2}
  width: {choices: [128, 256, 512], default: 256}  # each later layer is half as wide
  dropout: {low: 0.0, high: 0.7, default: 0.1}
  pair_numbers: {choices: [false, true], default: true}
  l2: {low: 0.000001, high: 0.01, log: true, default: 0.001}  # on the tables and the linear term
  # Inputs
  scaling: {choices: [quantile, robust, standard], default: quantile}
  category_width: {choices: [4, 8, 16], default: 4}
  max_inputs: 512  # embeddings narrow to stay near this many values a row
  # Training
  epochs: {low: 4, high: 120, log: true, default: 20}
  learning_rate: {low: 0.0005, high: 0.03, log: true, default: 0.015}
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
  precision: {default: auto, allowed: [auto, float32]}
portfolio:
  - {}
