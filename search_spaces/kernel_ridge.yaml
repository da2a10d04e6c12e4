summary: Ridge regression with a Laplace kernel on columns scaled by importance
params:
  solves: 1
  ridge: {low: 0.001, high: 3.0, log: true, default: 0.03}
  bandwidth: {low: 0.3, high: 10.0, log: true, default: 2.0}
  importance_power: {low: 0.0, high: 0.6, default: 0.3}
  expert_rows: 2000
  max_rows: 50000
  unskew_target: {choices: [false, true], default: false}
portfolio:
  - {}
