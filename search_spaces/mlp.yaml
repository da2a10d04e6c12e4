summary: A multilayer perceptron on embedded columns; the fastest network
params:
  # Layers
  layers: {low: 1, high: 5, default: 3}
  width: {choices: [64, 128, 256, 384, 512], default: 256, growth: 0.15}
  activation: {choices: [relu, silu], default: relu, allowed: [relu, silu, gelu]}
  batch_norm: {choices: [true, false], default: true}
  dropout: {low: 0.0, high: 0.4, default: 0.0, growth: -0.5}
  # Inputs
  scaling: {choices: [quantile, robust], default: quantile, allowed: [quantile, robust, standard]}
  embedding:
    choices: [ple_residual, pbld, cosine, none]
    default: ple_residual
    allowed: [none, ple, ple_residual, linear_relu, periodic, periodic_linear, periodic_lite, cosine, pbld]
  embedding_width:
    choices: [4, 8, 16]
    default: 8
    when: {embedding: [ple, ple_residual, linear_relu, periodic, periodic_linear, periodic_lite, cosine, pbld]}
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
  epochs: {low: 6, high: 120, log: true, default: 16, effort: 1}
  learning_rate: {low: 0.001, high: 0.03, log: true, default: 0.008}
  embedding_rate: {low: 0.3, high: 10.0, log: true, default: 3.0}  # times the learning rate
  weight_decay: {low: 0.01, high: 3.0, log: true, default: 0.25, growth: -0.5}
  patience: 0.3  # a share of the epochs; 0 keeps the last epoch
  epoch_share: 1.0  # the share of the rows that an epoch sees
  batch_size: 0  # 0 chooses it from the rows and epochs
  optimizer: {choices: [adamw, muon], default: adamw, allowed: [adamw, qhadam, muon]}
  beta2: 0.99
  max_gradient_norm: 0.0  # 0 is no limit
  schedule: {default: one_cycle, allowed: [one_cycle, four_cycles, flat_cosine, constant]}
  averaging: {default: moving, allowed: [moving, checkpoints, none]}
  precision: {default: auto, allowed: [auto, float32]}
  # Generated features
  target_encoding: {choices: [false, true], default: false}
  neighbours: {choices: [false, true], default: false}
  unskew_target: {choices: [false, true], default: false}
  column_selection: {choices: [0, 1, 2], default: 0}
  crosses: {choices: [0, 12, 40], default: 0}
  arithmetic: {choices: [0, 8, 24], default: 0}
portfolio:
  - {tables: {rows: [100000, null]}, weight_decay: 0.05, epochs: 12}
  - {tables: {rows: [8000, 99999], classes: [2, 2]}, width: 128, weight_decay: 0.4}
  - {tables: {rows: [8000, 99999], classes: [0, 0]}}
  - {tables: {rows: [8000, 99999], classes: [3, null]}}
  - {tables: {rows: [0, 7999]}, width: 128, batch_norm: false, dropout: 0.1, epochs: 36, scaling: robust}
  - {tables: {rows: [8000, 99999]}, width: 128, weight_decay: 0.4, epochs: 12, neighbours: true,
     target_encoding: true, crosses: 12}
  - {embedding: pbld, embedding_width: 4, sigma: 0.2, scaling: robust, dropout: 0.05, epochs: 30}
  - {tables: {rows: [100000, null]}, width: 384, weight_decay: 0.05, epochs: 40}
  - {tables: {rows: [0, 99999]}, dropout: 0.1, learning_rate: 0.005, epochs: 60}
