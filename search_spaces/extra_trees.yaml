summary: An average of deep trees with random thresholds
params:
  trees: {default: 80, effort: 1}
  max_features: {low: 0.1, high: 1.0, default: 0.5}
  min_samples_leaf: {low: 1, high: 30, log: true, default: 2}
  max_samples: {low: 0.5, high: 1.0, default: 1.0}
  max_rows: 100000
  target_encoding: {choices: [false, true], default: false}
  arithmetic: {choices: [0, 8, 24], default: 0}
  neighbours: {choices: [false, true], default: false}
  unskew_target: {choices: [false, true], default: false}
  column_selection: {choices: [0, 1, 2], default: 0}
portfolio:
  - {}
  - {min_samples_leaf: 1, target_encoding: true, arithmetic: 8}
