# The configs that portfolio.py chooses from, as portfolio entries: what differs from a space's defaults.
lightgbm:
  - {}
  - {tables: {classes: [3, null]}, learning_rate: 0.1, lambda_l2: 0.001, feature_fraction: 0.5}
  - {tables: {rows: [8000, null]}, num_leaves: 128, learning_rate: 0.1, feature_fraction: 0.8, bagging_fraction: 1.0}
  - {tables: {categorical: [3, null]}, target_encoding: true, crosses: 40, extra_trees: true, feature_fraction: 0.2}
  - {neighbours: true, arithmetic: 8, unskew_target: true, feature_fraction: 0.4, target_encoding: true,
     min_data_in_leaf: 8, learning_rate: 0.07}
  - {linear_start: true, extra_trees: true, min_data_in_leaf: 4, learning_rate: 0.07}
  - {tables: {classes: [0, 10]}, arithmetic: 24, unskew_target: true, feature_fraction: 0.25}
  - {tables: {classes: [0, 10]}, target_encoding: true, unskew_target: true, num_leaves: 12, min_data_in_leaf: 4,
     feature_fraction: 0.3, max_bin: 1023}
  - {neighbours: true, extra_trees: true, num_leaves: 48, feature_fraction: 0.4, learning_rate: 0.08}
  - {linear_start: true, num_leaves: 8, feature_fraction: 0.4, learning_rate: 0.08}
  - {extra_trees: true, num_leaves: 96, min_data_in_leaf: 4, feature_fraction: 0.7, learning_rate: 0.07}
  - {target_encoding: true, crosses: 12, arithmetic: 8, neighbours: true, unskew_target: true, extra_trees: true,
     num_leaves: 48, min_data_in_leaf: 8, feature_fraction: 0.3}
  - {tables: {rows: [0, 7999]}, extra_trees: true, num_leaves: 12, min_data_in_leaf: 4, feature_fraction: 0.4,
     lambda_l2: 2.0}
  - {arithmetic: 24, extra_trees: true, num_leaves: 48, min_data_in_leaf: 3, feature_fraction: 0.6, lambda_l2: 0.05,
     unskew_target: true, learning_rate: 0.08}
  - {tables: {classes: [0, 10]}, num_leaves: 5, min_data_in_leaf: 3, learning_rate: 0.1, feature_fraction: 0.4,
     max_cat_to_onehot: 64, max_bin: 1023, lambda_l2: 2.0}
  - {tables: {classes: [0, 10]}, num_leaves: 16, min_data_in_leaf: 2, feature_fraction: 0.8, lambda_l2: 0.01,
     extra_trees: true, learning_rate: 0.05}
  - {tables: {categorical: [3, null], classes: [0, 2]}, crosses: 40, num_leaves: 64, feature_fraction: 0.15,
     target_encoding: true, learning_rate: 0.04, min_data_in_leaf: 30}
  - {tables: {rows: [8000, null], classes: [0, 2]}, arithmetic: 8, extra_trees: true, num_leaves: 64, learning_rate: 0.1,
     min_data_in_leaf: 5, feature_fraction: 0.8, target_encoding: true, max_bin: 1023}
  - {tables: {rows: [0, 7999]}, column_selection: 2, num_leaves: 8, feature_fraction: 0.5, min_data_in_leaf: 8}
  - {tables: {rows: [0, 7999]}, column_selection: 1, arithmetic: 24, extra_trees: true, unskew_target: true, feature_fraction: 0.4,
     min_data_in_leaf: 4}
catboost:
  - {tables: {classes: [0, 2]}}
  - {tables: {classes: [3, null]}, learning_rate: 0.2, depth: 5, rsm: 0.3}
  - {tables: {classes: [0, 10]}, depth: 4, rsm: 0.5, arithmetic: 8, unskew_target: true}
xgboost:
  - {tables: {classes: [0, 10]}}
  - {tables: {classes: [0, 10]}, max_depth: 3, learning_rate: 0.12, min_child_weight: 0.1}
extra_trees:
  - {tables: {rows: [0, 7999]}, min_samples_leaf: 1, target_encoding: true, arithmetic: 8}
  - {tables: {rows: [0, 7999]}, min_samples_leaf: 1, max_features: 0.6}
  - {tables: {rows: [0, 7999]}, min_samples_leaf: 3, max_features: 0.9}
linear:
  - {}
  - {knots: 0, l2: 30.0, unskew_target: true}
  - {knots: 32, l2: 0.3}
  - {knots: 5, l2: 0.1, arithmetic: 24}
  - {tables: {categorical: [3, null], classes: [0, 2]}, knots: 5, l2: 10.0, crosses: 40}
  - {tables: {rows: [0, 7999]}, column_selection: 2}
kernel_ridge:
  - {}
  - {kernel: laplace, ridge: 0.005, bandwidth: 3.0}
  - {tables: {classes: [2, null]}, kernel: laplace, ridge: 0.5, bandwidth: 2.0, importance_power: 0.35}
  - {ridge: 0.001, bandwidth: 1.5, importance_power: 0.1}
  - {tables: {rows: [0, 7999]}, kernel: laplace, ridge: 0.01, bandwidth: 0.4, importance_power: 0.25}
  - {tuning_steps: 30, ridge: 0.05, mix_columns: true}
  - {tuning_steps: 30, ridge: 0.05, kernel: laplace, bandwidth: 2.0}
  - {tuning_steps: 30, ridge: 0.05, kernel: laplace, bandwidth: 2.0, mix_columns: true}
  - {tables: {classes: [0, 0]}, tuning_steps: 30, ridge: 0.05, bandwidth: 2.0, unskew_target: true}
  - {tuning_steps: 60, ridge: 0.05, bandwidth: 2.0, mix_columns: true, importance_power: 0.1}
  - {tuning_steps: 10, ridge: 0.05, kernel: laplace, bandwidth: 3.0, mix_columns: true, unskew_target: true}
  - {tables: {rows: [8000, null]}, tuning_steps: 30, ridge: 0.05, kernel: laplace, bandwidth: 2.0, mix_columns: true,
     expert_rows: 700}
  - {tables: {rows: [8000, null]}, tuning_steps: 30, ridge: 0.05, mix_columns: true, expert_rows: 700}
  - {tables: {rows: [8000, null]}, ridge: 0.001, bandwidth: 1.5, importance_power: 0.1, expert_rows: 700}
  - {tables: {rows: [0, 7999]}, column_selection: 2, kernel: laplace, bandwidth: 2.0}
  - {tables: {rows: [0, 7999]}, column_selection: 1, ridge: 0.01, bandwidth: 1.5, importance_power: 0.1}
mlp:
  - {embedding_width: 4, scaling: robust, width: 128, batch_norm: false, activation: silu, epochs: 20,
     learning_rate: 0.01, weight_decay: 0.2}
  - {embedding: pbld, embedding_width: 4, sigma: 0.1, scaling: robust, width: 128, epochs: 24, weight_decay: 0.6,
     activation: silu}
  - {tables: {rows: [0, 7999]}, embedding: none, scaling: robust, layers: 2, width: 384, epochs: 24, dropout: 0.2,
     weight_decay: 1.0}
  - {tables: {rows: [8000, null]}}
  - {width: 128, weight_decay: 0.4}
  - {tables: {rows: [0, 7999]}, width: 128, batch_norm: false, dropout: 0.1, epochs: 36, scaling: robust}
  - {tables: {rows: [8000, null]}, width: 128, weight_decay: 0.4, epochs: 12, neighbours: true, target_encoding: true,
     crosses: 12}
  - {embedding: pbld, embedding_width: 4, sigma: 0.2, scaling: robust, dropout: 0.05, epochs: 30}
  - {embedding: none, scaling: robust, activation: silu, width: 128, epochs: 40, weight_decay: 0.1,
     learning_rate: 0.012, batch_norm: false, unskew_target: true}
  - {embedding: cosine, embedding_width: 4, sigma: 0.3, activation: silu, width: 128, epochs: 24, dropout: 0.1,
     weight_decay: 0.3, unskew_target: true}
  - {tables: {rows: [8000, null]}, width: 128, activation: silu, arithmetic: 8, epochs: 20, bin_gain: 15.0,
     embedding_width: 4, dropout: 0.1, weight_decay: 0.5, unskew_target: true}
  - {optimizer: muon, width: 128, weight_decay: 0.2}
  - {optimizer: muon, width: 128, batch_norm: false, activation: silu, dropout: 0.1, weight_decay: 0.2, embedding: pbld,
     embedding_width: 4, sigma: 0.1, scaling: robust, epochs: 20}
  - {optimizer: muon, width: 128, batch_norm: false, activation: silu, weight_decay: 0.1, embedding: none, scaling: robust,
     epochs: 24, unskew_target: true}
  - {optimizer: muon, width: 128, activation: silu, dropout: 0.15, embedding_width: 4, epochs: 12}
  - {optimizer: muon, width: 128, weight_decay: 0.3, activation: silu, embedding: pbld, embedding_width: 4, sigma: 0.7,
     learning_rate: 0.006}
  - {tables: {classes: [3, null]}, optimizer: muon, layers: 2, embedding: none, scaling: robust, dropout: 0.1, epochs: 20}
  - {tables: {rows: [0, 7999]}, column_selection: 2, width: 128, batch_norm: false, dropout: 0.1, epochs: 36, scaling: robust}
  - {tables: {rows: [0, 7999]}, column_selection: 1, width: 128, weight_decay: 0.4}
tabm:
  - {tables: {rows: [0, 7999]}, members: 8, width: 128, epochs: 30, scaling: robust}
  - {tables: {rows: [8000, null]}, width: 128, unskew_target: true}
  - {members: 8, layers: 3, width: 128, epochs: 24, embedding: pbld, embedding_width: 4, sigma: 0.5}
  - {optimizer: muon, layers: 3, width: 128, epochs: 16, embedding: pbld, embedding_width: 4, sigma: 0.5}
  - {optimizer: muon, layers: 3, width: 128, epochs: 10, embedding_width: 4, dropout: 0.1, unskew_target: true}
  - {optimizer: muon, members: 8, layers: 3, width: 64, epochs: 20, embedding: pbld, embedding_width: 4, sigma: 0.2,
     scaling: robust, weight_decay: 0.2}
  - {optimizer: muon, layers: 3, width: 128, epochs: 16, embedding: pbld, embedding_width: 4, sigma: 0.1, scaling: robust,
     dropout: 0.1, weight_decay: 0.2, learning_rate: 0.02}
  - {optimizer: muon, layers: 3, width: 64, epochs: 12, embedding: pbld, embedding_width: 4, sigma: 0.3, neighbours: true,
     target_encoding: true, weight_decay: 0.2}
  - {optimizer: muon, layers: 3, width: 64, epochs: 16, embedding_width: 4, weight_decay: 0.2, learning_rate: 0.01}
  - {tables: {classes: [0, 0]}, optimizer: muon, layers: 3, width: 64, epochs: 24, embedding: pbld, embedding_width: 4,
     sigma: 0.2, scaling: robust, unskew_target: true}
  - {optimizer: muon, members: 8, layers: 3, width: 64, epochs: 24, embedding: none, scaling: robust, weight_decay: 0.2}
  - {optimizer: muon, layers: 3, width: 128, epochs: 16, embedding: none, scaling: robust, weight_decay: 0.3}
  - {optimizer: muon, layers: 3, width: 64, epochs: 24, embedding: none, scaling: robust, weight_decay: 0.3,
     unskew_target: true}
  - {tables: {rows: [0, 7999]}, column_selection: 2, optimizer: muon, layers: 3, width: 64, epochs: 20, embedding: pbld,
     embedding_width: 4, sigma: 0.2, scaling: robust, weight_decay: 0.2}
node_ple:
  - {}
  - {trees: 96, depth: 5, epochs: 12, embedding_width: 8, learning_rate: 0.04}
  - {embedding: periodic, sigma: 0.3, embedding_width: 8, trees: 128, scaling: robust}
  - {embedding: ple_residual, trees: 192, depth: 4, embedding_width: 8, unskew_target: true, bin_gain: 12.0,
     bin_waves: 0.0, weight_decay: 0.05}
  - {tables: {classes: [0, 2]}, trees: 96, epochs: 12, embedding_width: 8, neighbours: true, target_encoding: true}
realmlp:
  - {tables: {rows: [0, 7999]}}
  - {epochs: 24}
