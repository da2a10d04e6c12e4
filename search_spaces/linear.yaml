summary: Ridge or logistic regression, with an optional spline for each number
params:
  iterations: 200
  l2: {low: 0.01, high: 1000.0, log: true, default: 3.0}
  knots: {choices: [0, 5, 12, 32], default: 12}
  target_encoding: {choices: [false, true], default: false}
  crosses: {choices: [0, 12, 40], default: 0}
  arithmetic: {choices: [0, 8, 24], default: 0}
  neighbours: {choices: [false, true], default: false}
  unskew_target: {choices: [false, true], default: false}
  column_selection: {choices: [0, 1, 2], default: 0}
  drop_outliers: false
  pca: false
portfolio:
  - {}
  - {tables: {classes: [0, 0]}, knots: 0, l2: 30.0, unskew_target: true}
  - {knots: 5, l2: 0.1}
  - {knots: 32, l2: 0.3}
  - {knots: 0, l2: 30.0}
