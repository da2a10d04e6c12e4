summary: A sum of one small network for each column
params:
  # Layers
  units: {choices: [relu, exu], default: relu}
  width: {choices: [16, 32, 64], default: 32}  # ExU has four times as many units
  dropout: {low: 0.0, high: 0.5, default: 0.0}
  column_dropout: {low: 0.0, high: 0.2, default: 0.0}
  term_penalty: {low: 0.001, high: 0.1, log: true, default: 0.003}
  # Inputs
  scaling: {choices: [quantile, robust, standard], default: quantile}
  max_inputs: 2048  # the networks narrow to stay near this many units a layer
  # Training
  epochs: {low: 4, high: 120, log: true, default: 16}
  learning_rate: {low: 0.0010, high: 0.1, log: true, default: 0.01}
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
