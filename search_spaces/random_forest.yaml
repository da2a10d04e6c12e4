summary: An average of deep trees, each grown on a bootstrap sample
params:
  trees: 80
  max_features: {low: 0.05, high: 0.8, log: true, default: 0.3}
  min_samples_leaf: {low: 1, high: 30, log: true, default: 3}
  max_samples: {low: 0.4, high: 1.0, default: 0.8}
  max_rows: 100000
  target_encoding: {choices: [false, true], default: false}
  arithmetic: {choices: [0, 8, 24], default: 0}
  neighbours: {choices: [false, true], default: false}
  unskew_target: {choices: [false, true], default: false}
  column_selection: {choices: [0, 1, 2], default: 0}
portfolio:
  - {}
  - {min_samples_leaf: 1, target_encoding: true, arithmetic: 8}
