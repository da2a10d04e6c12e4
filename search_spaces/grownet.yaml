summary: Gradient boosting of shallow networks, with corrective steps
params:
  # Layers
  stages: {low: 4, high: 40, log: true, default: 12}
  width: {low: 16, high: 128, log: true, default: 32}
  # Inputs
  scaling: {choices: [quantile, robust, standard], default: quantile}
  one_hot_levels: 8
  category_width: 8
  max_inputs: 512  # embeddings narrow to stay near this many values a row
  # Training
  epochs: {low: 1, high: 10, log: true, default: 1}  # of each fit step and each corrective step
  learning_rate: {low: 0.0010, high: 0.03, log: true, default: 0.01}
  embedding_rate: 3.0  # times the learning rate
  weight_decay: {low: 0.001, high: 1.0, log: true, default: 0.01}
  epoch_share: 1.0  # the share of the rows that an epoch sees
  batch_size: 0  # 0 chooses it from the rows and epochs
  optimizer: {default: adamw, allowed: [adamw, qhadam]}
  beta2: 0.99
  max_gradient_norm: 0.0  # 0 is no limit
  schedule: {default: one_cycle, allowed: [one_cycle, cosine_cycle, flat_cosine, constant]}
  averaging: {default: none, allowed: [moving, checkpoints, none]}
  precision: float32
portfolio:
  - {}
