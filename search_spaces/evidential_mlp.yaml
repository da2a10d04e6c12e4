summary: An MLP on entity embeddings that says how much evidence it has for each class
params:
  # Layers
  width: {low: 128, high: 1024, log: true, default: 256}
  second: 0.5  # the later layers' widths, as shares of the first
  third: 0.125
  dropout: {low: 0.0, high: 0.4, default: 0.1}  # the last hidden layer gets a quarter of it
  table_dropout: 0.0
  loss: {choices: [evidential, digamma, cross_entropy], default: evidential}
  kl_weight: {low: 0.003, high: 1.0, log: true, default: 0.03}  # reached after ten epochs
  # Inputs
  scaling: {choices: [quantile, robust, standard], default: quantile}
  max_inputs: 512  # embeddings narrow to stay near this many values a row
  # Training
  epochs: {low: 4, high: 120, log: true, default: 20}
  learning_rate: {low: 0.0003, high: 0.03, log: true, default: 0.01}
  embedding_rate: 1.0  # times the learning rate
  weight_decay: {low: 0.001, high: 1.0, log: true, default: 0.01}
  patience: 0.3  # a share of the epochs; 0 keeps the last epoch
  epoch_share: 1.0  # the share of the rows that an epoch sees
  batch_size: 0  # 0 chooses it from the rows and epochs
  optimizer: {default: adamw, allowed: [adamw, qhadam]}
  beta2: 0.99
  max_gradient_norm: 1.0  # 0 is no limit
  schedule: {default: cosine_cycle, allowed: [one_cycle, cosine_cycle, flat_cosine, constant]}
  averaging: {default: moving, allowed: [moving, checkpoints, none]}
  precision: {default: auto, allowed: [auto, float32]}
  drop_outliers: {choices: [false, true], default: false}
portfolio:
  - {}
  - {loss: cross_entropy}
