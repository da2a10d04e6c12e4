summary: A shallow tree with a linear model in each leaf
params:
  depth: {low: 1, high: 7, default: 5}
  criterion: {choices: [plain, renormalised], default: renormalised}
  min_leaf_rows: {low: 10, high: 500, log: true, default: 50}
  l2: {low: 0.01, high: 100.0, log: true, default: 1.0}  # of the root's model
  pull: {low: 0.1, high: 300.0, log: true, default: 10.0}  # of each other model, towards its parent's
  max_rows: 200000
  drop_outliers: {choices: [false, true], default: false}
  pca: {choices: [false, true], default: false}
portfolio:
  - {}
  - {criterion: plain, pull: 1.0}
