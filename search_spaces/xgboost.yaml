summary: Boosted trees grown level by level
params:
  rounds: {default: 2000, effort: 1}
  learning_rate: {low: 0.025, high: 0.25, log: true, default: 0.08, effort: -1}
  max_depth: {low: 2, high: 10, default: 6, growth: 0.12}
  min_child_weight: {low: 0.01, high: 30.0, log: true, default: 1.0}
  subsample: {low: 0.6, high: 1.0, default: 0.85}
  colsample_bytree: {low: 0.3, high: 1.0, default: 0.8}
  colsample_bynode: {low: 0.3, high: 1.0, default: 0.7}
  reg_alpha: {low: 0.0001, high: 3.0, log: true, default: 0.0001}
  reg_lambda: {low: 0.01, high: 30.0, log: true, default: 1.0}
  max_bin: 256
  max_cat_to_onehot: {choices: [4, 16, 64], default: 16}
  target_encoding: {choices: [false, true], default: false}
  arithmetic: {choices: [0, 8, 24], default: 0}
  unskew_target: {choices: [false, true], default: false}
  column_selection: {choices: [0, 1, 2], default: 0}
portfolio:
  - {tables: {classes: [3, null]}, learning_rate: 0.15, min_child_weight: 0.1}
  - {}
  - {max_depth: 3, learning_rate: 0.12, min_child_weight: 0.1}
  - {max_depth: 8, colsample_bytree: 0.5, arithmetic: 8, target_encoding: true, unskew_target: true}
