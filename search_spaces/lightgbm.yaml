summary: Boosted trees grown leaf by leaf; usually the most accuracy per second
params:
  rounds: {default: 3000, effort: 1}
  learning_rate: {low: 0.015, high: 0.25, log: true, default: 0.06, effort: -1}
  num_leaves: {low: 3, high: 600, log: true, default: 31, growth: 0.5}
  min_data_in_leaf: {low: 2, high: 100, log: true, default: 15}
  min_sum_hessian_in_leaf: 0.001
  feature_fraction: {low: 0.15, high: 1.0, default: 0.6}
  bagging_fraction: {low: 0.6, high: 1.0, default: 0.9}
  extra_trees: {choices: [false, true], default: false}
  lambda_l1: {low: 0.0001, high: 2.0, log: true, default: 0.0001}
  lambda_l2: {low: 0.001, high: 30.0, log: true, default: 0.5}
  max_bin: {choices: [255, 1023], default: 255}
  cat_smooth: {low: 1.0, high: 100.0, log: true, default: 20.0}
  cat_l2: 10.0
  min_data_per_group: {low: 5, high: 100, log: true, default: 30}
  max_cat_to_onehot: {choices: [4, 16, 64], default: 16}
  linear_start: {choices: [false, true], default: false}
  target_encoding: {choices: [false, true], default: false}
  crosses: {choices: [0, 12, 40, 120], default: 0}
  arithmetic: {choices: [0, 8, 24], default: 0}
  neighbours: {choices: [false, true], default: false}
  unskew_target: {choices: [false, true], default: false}
  column_selection: {choices: [0, 1, 2], default: 0}
portfolio:
  # First, a plain config for each kind of table.
  - {tables: {rows: [150000, null]}, num_leaves: 600, learning_rate: 0.15, feature_fraction: 0.8,
     bagging_fraction: 1.0}
  - {tables: {rows: [0, 149999], classes: [3, null]}, learning_rate: 0.1, lambda_l2: 0.001, feature_fraction: 0.5}
  - {tables: {rows: [0, 149999], classes: [0, 2]}}
  # Then the one that most often adds to it.
  - {tables: {rows: [150000, null]}, num_leaves: 600, learning_rate: 0.15, feature_fraction: 0.8,
     bagging_fraction: 1.0, arithmetic: 8}
  - {tables: {rows: [150000, null]}, learning_rate: 0.1}
  - {tables: {rows: [10000, null], categorical: [5, null]}, target_encoding: true, crosses: 40, extra_trees: true,
     feature_fraction: 0.2}
  - {tables: {classes: [0, 0]}, neighbours: true, arithmetic: 8, unskew_target: true, feature_fraction: 0.4,
     target_encoding: true, min_data_in_leaf: 8, learning_rate: 0.07}
  - {tables: {rows: [0, 9999]}, linear_start: true, extra_trees: true, min_data_in_leaf: 4, learning_rate: 0.07}
  - {tables: {classes: [0, 10]}, arithmetic: 24, unskew_target: true, feature_fraction: 0.25}
  - {tables: {classes: [0, 10]}, target_encoding: true, unskew_target: true, num_leaves: 12, min_data_in_leaf: 4,
     feature_fraction: 0.3}
  - {neighbours: true, extra_trees: true, num_leaves: 48, feature_fraction: 0.4, learning_rate: 0.08}
  - {linear_start: true, num_leaves: 8, feature_fraction: 0.4, learning_rate: 0.08}
  - {extra_trees: true, num_leaves: 96, min_data_in_leaf: 4, feature_fraction: 0.7, learning_rate: 0.07}
  - {target_encoding: true, crosses: 12, arithmetic: 8, neighbours: true, unskew_target: true, extra_trees: true,
     num_leaves: 48, min_data_in_leaf: 8, feature_fraction: 0.3}
  - {tables: {rows: [0, 9999]}, extra_trees: true, num_leaves: 12, min_data_in_leaf: 4, feature_fraction: 0.4,
     lambda_l2: 2.0}
