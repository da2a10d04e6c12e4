summary: Ridge regression with a Matérn or Laplace kernel on columns scaled by importance
params:
  solves: 1
  kernel: {choices: [matern, laplace], default: matern}
  ridge: {low: 0.0003, high: 3.0, log: true, default: 0.01}
  bandwidth: {low: 0.3, high: 6.0, log: true, default: 1.0}
  importance_power: {low: 0.0, high: 0.6, default: 0.25}
  ramps: {choices: [0, 4, 8, 16], default: 0}  # the pieces of each number that are axes of their own
  # Steps that learn a stretch for each column, and the ridge, starting from the values above
  tuning_steps: {choices: [0, 10, 30, 60], default: 0}
  mix_columns: {choices: [false, true], default: false}  # whether those steps also turn the axes
  expert_rows: {low: 300, high: 4000, log: true, default: 2000, growth: -0.25, effort: 0.5}
  max_rows: {default: 50000, growth: 0.6}
  unskew_target: {choices: [false, true], default: false}
  target_encoding: {choices: [false, true], default: false}
  arithmetic: {choices: [0, 8], default: 0}
  column_selection: {choices: [0, 1, 2], default: 0}
portfolio:
  - {}
  - {kernel: laplace, ridge: 0.005, bandwidth: 3.0}
  - {tables: {classes: [2, null]}, kernel: laplace, ridge: 0.5, bandwidth: 2.0, importance_power: 0.35}
  - {tables: {classes: [0, 0]}, kernel: laplace, ridge: 0.03, bandwidth: 4.0, importance_power: 0.4,
     unskew_target: true}
  - {ridge: 0.001, bandwidth: 1.5, importance_power: 0.1}
