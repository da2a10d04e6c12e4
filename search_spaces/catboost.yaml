summary: Boosted symmetric trees with ordered target statistics for categories
params:
  rounds: {default: 1000, effort: 1}
  learning_rate: {low: 0.06, high: 0.25, log: true, default: 0.12, effort: -1}
  depth: {low: 3, high: 8, default: 6, growth: 0.08}
  l2_leaf_reg: {low: 0.1, high: 30.0, log: true, default: 3.0}
  random_strength: {low: 0.05, high: 3.0, log: true, default: 1.0}
  subsample: {low: 0.6, high: 1.0, default: 0.8}
  rsm: {low: 0.3, high: 1.0, default: 0.7}
  border_count: 254
  one_hot_max_size: 64
  max_ctr_complexity: 1
  leaf_estimation_iterations: 1
  arithmetic: {choices: [0, 8], default: 0}
  unskew_target: {choices: [false, true], default: false}
  column_selection: {choices: [0, 1, 2], default: 0}
portfolio:
  - {tables: {classes: [3, null]}, learning_rate: 0.2, depth: 5, rsm: 0.3}
  - {tables: {classes: [0, 2]}}
  - {depth: 4, rsm: 0.5, arithmetic: 8, unskew_target: true}
