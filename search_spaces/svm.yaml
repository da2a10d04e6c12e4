summary: A support vector machine with a Gaussian kernel, on landmark rows
params:
  iterations: 100
  c: {low: 0.01, high: 1000.0, log: true, default: 1.0}
  bandwidth: {low: 0.3, high: 6.0, log: true, default: 1.0}
  epsilon: 0.1  # regression ignores errors below this many deviations of the target
  importance_power: {choices: [0.0, 0.15, 0.3, 0.5], default: 0.15}  # 0 weighs all columns alike
  landmarks: 800
  max_rows: 50000
  drop_outliers: {choices: [false, true], default: false}
  pca: {choices: [false, true], default: false}
portfolio:
  - {}
  - {c: 30.0}
  - {c: 1.0, bandwidth: 3.0, importance_power: 0.0}
