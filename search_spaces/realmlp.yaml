summary: An MLP with the scaling, start and schedules of RealMLP-TD
params:
  # Layers
  layers: {low: 1, high: 5, default: 3}
  width: {choices: [64, 128, 256, 512], default: 256}
  # auto is selu for classes and mish for values
  activation: {choices: [auto, relu, selu, mish], default: auto}
  dropout: {choices: [0.0, 0.15, 0.3], default: 0.15}
  input_scale: {choices: [true, false], default: true}
  label_smoothing: 0.0
  # Inputs
  scaling: {choices: [robust, quantile], default: robust, allowed: [quantile, robust, standard]}
  embedding:
    choices: [pbld, periodic_linear, periodic, none]
    default: pbld
    allowed: [none, ple, ple_residual, linear_relu, periodic, periodic_linear, periodic_lite, cosine, pbld]
  embedding_width: 4
  bins: {low: 2, high: 256, log: true, default: 96, when: {embedding: [ple, ple_residual]}}
  binning: {choices: [target, quantile], default: target, when: {embedding: [ple, ple_residual]}}
  bin_rows: {low: 1, high: 128, log: true, default: 8, when: {binning: [target]}}
  # the least gain of a cut, in multiples of what one gains by chance
  bin_gain: {low: 1.0, high: 20.0, log: true, default: 7.0, when: {binning: [target]}}
  # above 0, the outputs start as cosines of about this many radians a bin
  bin_waves: {low: 0.0, high: 1.0, default: 0.0, when: {embedding: [ple, ple_residual]}}
  sigma:
    {low: 0.05, high: 2.0, log: true, default: 0.1,
     when: {embedding: [periodic, periodic_linear, periodic_lite, cosine, pbld]}}
  frequencies: {default: 16, when: {embedding: [periodic, periodic_linear, periodic_lite, pbld]}}
  one_hot_levels: 8
  category_width: 8
  max_inputs: 512  # embeddings narrow to stay near this many values a row
  # Training
  epochs: {low: 8, high: 256, log: true, default: 64, effort: 1}
  learning_rate: {low: 0.01, high: 0.2, log: true, default: 0.04}  # five times this for regression
  weight_decay: {choices: [0.0, 0.02], default: 0.02}
  patience: 1.0  # a share of the epochs; 0 keeps the last epoch
  epoch_share: 1.0  # the share of the rows that an epoch sees
  batch_size: 0  # 0 chooses it from the rows and epochs
  optimizer: {default: adamw, allowed: [adamw, qhadam]}
  beta2: 0.95
  max_gradient_norm: 0.0  # 0 is no limit
  schedule: {choices: [four_cycles, one_cycle], default: four_cycles, allowed: [one_cycle, four_cycles, flat_cosine, constant]}
  averaging: {default: moving, allowed: [moving, checkpoints, none]}
  precision: {default: auto, allowed: [auto, float32]}
  # Generated features
  target_encoding: {choices: [false, true], default: false}
  neighbours: {choices: [false, true], default: false}
  unskew_target: {choices: [false, true], default: false}
  column_selection: {choices: [0, 1, 2], default: 0}
portfolio:
  - {tables: {rows: [8000, null]}, epochs: 24, schedule: one_cycle, activation: relu, scaling: quantile,
     sigma: 0.5}
  - {}
  - {epochs: 128, sigma: 0.3, dropout: 0.3}
