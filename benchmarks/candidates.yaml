# The configs that portfolio.py chooses from, as portfolio entries: what differs from a space's defaults.
extra_trees:
  - {tables: {rows: [0, 7999]}, max_features: 0.6, min_samples_leaf: 1}
kernel_ridge:
  - {tables: {rows: [0, 7999]}, bandwidth: 1.5, importance_power: 0.1, ridge: 0.001}
  - {bandwidth: 2.0, kernel: laplace, mix_columns: true, ridge: 0.05, tuning_steps: 30}
  - {tables: {classes: [0, 0], rows: [0, 7999]}, bandwidth: 2.0, ridge: 0.05, tuning_steps: 30, unskew_target: true}
  - {tables: {rows: [8000, null]}, bandwidth: 2.0, importance_power: 0.1, mix_columns: true, ridge: 0.05,
     tuning_steps: 60}
  - {tables: {rows: [8000, null]}, bandwidth: 2.0, expert_rows: 700, kernel: laplace, mix_columns: true,
     ridge: 0.05, tuning_steps: 30}
  - {tables: {columns: [1, 60]}, ramps: 8, tuning_steps: 60, ridge: 0.05, bandwidth: 2.0,
     expert_rows: 1000, mix_columns: true, unskew_target: true}
  - {tables: {columns: [1, 60]}, ramps: 8, tuning_steps: 60, ridge: 0.05, bandwidth: 2.0,
     expert_rows: 1000, mix_columns: true, kernel: laplace}
  - {tables: {classes: [0, 2], columns: [1, 60]}, ramps: 16, tuning_steps: 60, ridge: 0.05, bandwidth: 2.0, expert_rows: 1000,
     mix_columns: true, unskew_target: true, target_encoding: true}
  - {tables: {classes: [0, 0]}, arithmetic: 8, tuning_steps: 30, ridge: 0.05, bandwidth: 2.0, expert_rows: 1000,
     unskew_target: true, target_encoding: true}
lightgbm:
  - {}
  - {tables: {categorical: [3, null], rows: [0, 7999]}, crosses: 40, extra_trees: true, feature_fraction: 0.2,
     target_encoding: true}
  - {tables: {rows: [0, 7999]}, arithmetic: 8, feature_fraction: 0.4, learning_rate: 0.07, min_data_in_leaf: 8,
     neighbours: true, target_encoding: true, unskew_target: true}
  - {tables: {rows: [8000, null]}, extra_trees: true, learning_rate: 0.07, linear_start: true, min_data_in_leaf: 4}
  - {tables: {classes: [0, 10]}, arithmetic: 24, feature_fraction: 0.25, unskew_target: true}
  - {tables: {classes: [0, 10]}, feature_fraction: 0.3, max_bin: 1023, min_data_in_leaf: 4, num_leaves: 12,
     target_encoding: true, unskew_target: true}
  - {tables: {rows: [8000, null]}, feature_fraction: 0.4, learning_rate: 0.08, linear_start: true, num_leaves: 8}
  - {arithmetic: 8, crosses: 12, extra_trees: true, feature_fraction: 0.3, min_data_in_leaf: 8, neighbours: true,
     num_leaves: 48, target_encoding: true, unskew_target: true}
  - {arithmetic: 24, extra_trees: true, feature_fraction: 0.6, lambda_l2: 0.05, learning_rate: 0.08,
     min_data_in_leaf: 3, num_leaves: 48, unskew_target: true}
  - {tables: {categorical: [3, null], classes: [0, 2], rows: [8000, null]}, crosses: 40, feature_fraction: 0.15,
     learning_rate: 0.04, min_data_in_leaf: 30, num_leaves: 64, target_encoding: true}
  - {tables: {rows: [0, 7999]}, column_selection: 2, feature_fraction: 0.5, min_data_in_leaf: 8, num_leaves: 8}
  - {tables: {rows: [0, 7999]}, arithmetic: 24, column_selection: 1, extra_trees: true, feature_fraction: 0.4,
     min_data_in_leaf: 4, unskew_target: true}
  - {tables: {categorical: [3, null], classes: [0, 2]}, crosses: 120, num_leaves: 64, feature_fraction: 0.15,
     target_encoding: true, learning_rate: 0.05, extra_trees: true}
linear:
  - {arithmetic: 24, knots: 5, l2: 0.1}
  - {tables: {categorical: [3, null], classes: [0, 2]}, crosses: 40, knots: 5, l2: 10.0}
mlp:
  - {tables: {rows: [8000, null]}}
  - {weight_decay: 0.4, width: 128}
  - {tables: {rows: [0, 7999]}, batch_norm: false, dropout: 0.1, epochs: 36, scaling: robust, width: 128}
  - {tables: {rows: [8000, null]}, crosses: 12, epochs: 12, neighbours: true, target_encoding: true,
     weight_decay: 0.4, width: 128}
  - {tables: {rows: [0, 7999]}, dropout: 0.05, embedding: pbld, embedding_width: 4, epochs: 30, scaling: robust,
     sigma: 0.2}
  - {tables: {rows: [0, 7999], classes: [2, null]}, activation: silu, batch_norm: false, embedding: none, epochs: 40, learning_rate: 0.012,
     scaling: robust, unskew_target: true, weight_decay: 0.1, width: 128}
  - {optimizer: muon, weight_decay: 0.2, width: 128}
  - {tables: {rows: [8000, null]}, activation: silu, embedding: pbld, embedding_width: 4, learning_rate: 0.006,
     optimizer: muon, sigma: 0.7, weight_decay: 0.3, width: 128}
  - {tables: {classes: [3, null]}, dropout: 0.1, embedding: none, epochs: 20, layers: 2, optimizer: muon,
     scaling: robust}
node_ple:
  - {}
  - {tables: {rows: [8000, null]}, embedding: periodic, embedding_width: 8, scaling: robust, sigma: 0.3,
     trees: 128}
realmlp:
  - {tables: {rows: [0, 7999]}}
tabm:
  - {embedding: pbld, embedding_width: 4, epochs: 16, layers: 3, optimizer: muon, sigma: 0.5, width: 128}
  - {embedding: pbld, embedding_width: 4, epochs: 20, layers: 3, members: 8, optimizer: muon, scaling: robust,
     sigma: 0.2, weight_decay: 0.2, width: 64}
  - {tables: {rows: [8000, null]}, embedding: none, epochs: 24, layers: 3, members: 8, optimizer: muon,
     scaling: robust, weight_decay: 0.2, width: 64}
