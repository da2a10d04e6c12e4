summary: A residual network grown block by block, each a round of boosting
params:
  # Layers
  stages: {low: 2, high: 25, log: true, default: 3}
  width: {choices: [64, 128, 256], default: 128}
  dropout: {low: 0.0, high: 0.4, default: 0.05}
  loss: {choices: [log, exponential], default: log}
  min_edge: 0.02  # two weaker stages in a row end the growth
  fine_tune: {choices: [false, true], default: false}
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
  epochs: {low: 12, high: 200, log: true, default: 32}  # of all stages together
  learning_rate: {low: 0.001, high: 0.03, log: true, default: 0.008}
  embedding_rate: {low: 0.3, high: 10.0, log: true, default: 3.0}  # times the learning rate
  weight_decay: {low: 0.01, high: 3.0, log: true, default: 0.4}
  patience: 0.4  # a share of the epochs; 0 keeps the last epoch
  epoch_share: 1.0  # the share of the rows that an epoch sees
  batch_size: 0  # 0 chooses it from the rows and epochs
  optimizer: {default: adamw, allowed: [adamw, qhadam, muon]}
  beta2: 0.99
  max_gradient_norm: 0.0  # 0 is no limit
  schedule: {default: one_cycle, allowed: [one_cycle, four_cycles, flat_cosine, constant]}
  averaging: {default: moving, allowed: [moving, checkpoints, none]}
  precision: {default: auto, allowed: [auto, float32]}
  stage_rate: {low: 0.03, high: 1.0, log: true, default: 0.3}  # of later stages, times the learning rate
  # Generated features
  target_encoding: {choices: [false, true], default: false}
  neighbours: {choices: [false, true], default: false}
  unskew_target: {choices: [false, true], default: false}
  column_selection: {choices: [0, 1, 2], default: 0}
portfolio:
  - {tables: {rows: [0, 99999]}}
  - {tables: {rows: [100000, null]}, width: 256, weight_decay: 0.05, epochs: 16}
  - {stages: 7, scaling: robust}
  - {width: 256, epochs: 60, stages: 4, fine_tune: true}
