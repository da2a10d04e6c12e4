summary: One decision tree, with each node's value shrunk towards its parent's
params:
  trees: 1
  depth: {low: 2, high: 24, log: true, default: 14}
  min_samples_leaf: {low: 1, high: 100, log: true, default: 10}
  shrinkage: {low: 1.0, high: 1000.0, log: true, default: 50.0}  # a split of this many rows counts half
  max_rows: 100000
portfolio:
  - {}
  - {depth: 8, min_samples_leaf: 30, shrinkage: 200.0}
  - {depth: 20, min_samples_leaf: 2, shrinkage: 10.0}
