summary: Ridge or logistic regression, with an optional spline for each number
params:
  iterations: 150
  l2: {low: 0.01, high: 1000.0, log: true, default: 3.0}
  knots: {choices: [0, 5, 12, 32], default: 12}
portfolio:
  - {}
  - {knots: 0, l2: 30.0}
  - {knots: 32, l2: 0.3}
