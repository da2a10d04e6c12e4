summary: The vote or mean of the nearest training rows
params:
  passes: 1
  k: {low: 1, high: 150, log: true, default: 25}
  weights: {choices: [uniform, distance], default: distance}
  importance_power: {choices: [0.0, 0.15, 0.3, 0.5], default: 0.3}  # 0 weighs all columns alike
  max_rows: 50000
  drop_outliers: {choices: [false, true], default: false}
  pca: {choices: [false, true], default: false}
portfolio:
  - {}
  - {k: 80, weights: uniform}
  - {k: 5, importance_power: 0.0}
