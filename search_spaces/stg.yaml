summary: An MLP behind a noisy gate on each column, which learns to shut
params:
  # Layers
  widths: {choices: [500/50/10, 60/20, 500/500/10, 500/400/20], default: 500/50/10}
  gate_noise: 0.5
  gate_penalty: {low: 0.001, high: 10.0, log: true, default: 0.006}
  gate_rate: 3.0  # times the learning rate
  # Inputs
  scaling: {choices: [quantile, robust, standard], default: quantile}
  one_hot_levels: 8
  category_width: 8
  max_inputs: 512  # embeddings narrow to stay near this many values a row
  # Training
  epochs: {low: 4, high: 120, log: true, default: 24}
  learning_rate: {low: 0.0005, high: 0.03, log: true, default: 0.01}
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
  precision: {default: auto, allowed: [auto, float32]}
portfolio:
  - {tables: {classes: [8, null]}, widths: 500/400/20}
  - {}
