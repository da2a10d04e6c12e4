summary: Attention among a row's columns, and among rows
params:
  # Layers
  width: {choices: [8, 16, 32], default: 16}
  layers: {low: 1, high: 3, default: 1}
  heads: {choices: [1, 2, 4], default: 1}
  number_units: 100  # of the network that makes a number's token
  head_width: 128
  dropout: {low: 0.0, high: 0.8, default: 0.0}
  # Inputs
  scaling: {choices: [quantile, robust, standard], default: quantile}
  max_inputs: {choices: [128, 256, 512], default: 128}  # tokens narrow to stay near this many values a row
  # Training
  epochs: {low: 4, high: 120, log: true, default: 12}
  learning_rate: {low: 0.0003, high: 0.01, log: true, default: 0.004}
  embedding_rate: 3.0  # times the learning rate
  weight_decay: {low: 0.001, high: 1.0, log: true, default: 0.1}
  patience: 0.3  # a share of the epochs; 0 keeps the last epoch
  epoch_share: 1.0  # the share of the rows that an epoch sees
  batch_size: 0  # 0 chooses it from the rows and epochs
  optimizer: {default: adamw, allowed: [adamw, qhadam]}
  beta2: 0.99
  max_gradient_norm: 1.0  # 0 is no limit
  schedule: {default: one_cycle, allowed: [one_cycle, cosine_cycle, flat_cosine, constant]}
  averaging: {default: moving, allowed: [moving, checkpoints, none]}
  precision: {default: float32, allowed: [auto, float32]}  # attention on few tokens is slow in bfloat16
portfolio:
  - {}
