summary: Dense layers of soft oblivious trees, trained by gradient descent
params:
  # Layers
  trees: {low: 32, high: 512, log: true, default: 128}  # in all layers together
  layers: {low: 1, high: 3, default: 1}
  depth: {low: 3, high: 8, default: 6}
  extra_dim: {low: 0, high: 2, default: 0}  # outputs of a tree that only later layers read
  dropout: {low: 0.0, high: 0.2, default: 0.0}
  alpha: 1.5
  gate_alpha: 1.5
  start_cutoff: 1.0
  max_layer_inputs: 1024  # 0 is no limit
  # Inputs
  scaling: {choices: [quantile, robust], default: quantile, allowed: [quantile, robust, standard]}
  embedding:
    default: none
    allowed: [none, ple, ple_residual, linear_relu, periodic, periodic_linear, periodic_lite, cosine, pbld]
  embedding_width: 8
  bins: {low: 2, high: 256, log: true, default: 96, when: {embedding: [ple, ple_residual]}}
  binning: {choices: [target, quantile], default: target, when: {embedding: [ple, ple_residual]}}
  bin_rows: {low: 1, high: 128, log: true, default: 8, when: {binning: [target]}}
  # the least gain of a cut, in multiples of what one gains by chance
  bin_gain: {low: 1.0, high: 20.0, log: true, default: 7.0, when: {binning: [target]}}
  # above 0, the outputs start as cosines of about this many radians a bin
  bin_waves: {low: 0.0, high: 1.0, default: 0.0, when: {embedding: [ple, ple_residual]}}
  sigma:
    {low: 0.02, high: 3.0, log: true, default: 0.3,
     when: {embedding: [periodic, periodic_linear, periodic_lite, cosine, pbld]}}
  frequencies: {default: 16, when: {embedding: [periodic, periodic_linear, periodic_lite, pbld]}}
  one_hot_levels: 8
  category_width: 8
  max_inputs: 512  # embeddings narrow to stay near this many values a row
  # Training
  epochs: {low: 8, high: 100, log: true, default: 20, effort: 1}
  learning_rate: {low: 0.005, high: 0.1, log: true, default: 0.03}
  embedding_rate: {low: 0.05, high: 3.0, log: true, default: 0.4}  # times the learning rate
  weight_decay: {low: 0.0001, high: 0.3, log: true, default: 0.001}
  patience: 0.3  # a share of the epochs; 0 keeps the last epoch
  epoch_share: 1.0  # the share of the rows that an epoch sees
  batch_size: 0  # 0 chooses it from the rows and epochs
  optimizer: {default: adamw, allowed: [adamw, qhadam]}
  beta2: 0.99
  max_gradient_norm: 0.0  # 0 is no limit
  schedule: {default: one_cycle, allowed: [one_cycle, four_cycles, flat_cosine, constant]}
  averaging: {default: moving, allowed: [moving, checkpoints, none]}
  precision: {default: auto, allowed: [auto, float32]}
  leaf_rate: {low: 1.0, high: 40.0, log: true, default: 10.0}  # times the learning rate
  selection_rate: {low: 0.5, high: 5.0, log: true, default: 1.5}  # times the learning rate
  # Generated features
  target_encoding: {choices: [false, true], default: false}
  neighbours: {choices: [false, true], default: false}
  unskew_target: {choices: [false, true], default: false}
  column_selection: {choices: [0, 1, 2], default: 0}
portfolio:
  - {tables: {rows: [100000, null]}, trees: 256, leaf_rate: 20.0}
  - {tables: {rows: [0, 99999]}}
  - {trees: 192, layers: 2, depth: 5, epochs: 30}
  - {trees: 256, depth: 7, epochs: 40, scaling: robust}
