# Searches over the sizes in the models' papers, with the fast training recipe. For a GPU or a long run.
#   automl run table.csv --target y --models node_ple,tabm --time 2h --spaces studies/spaces/large.yaml
node:
  params:
    trees: {choices: [1024, 2048]}
    layers: {choices: [2, 4, 8]}
    depth: {choices: [6, 8]}
    extra_dim: {choices: [1, 2]}
node_ple:
  params:
    trees: {choices: [1024, 2048]}
    layers: {choices: [1, 2, 4]}
    depth: {choices: [6, 8]}
    embedding_width: {choices: [4, 8, 16, 32, 64]}
    max_inputs: 4096
tabm:
  params:
    members: 32
    width: {low: 64, high: 1024, log: true, default: 512}
    embedding_width: {choices: [8, 16, 24, 32]}
    max_inputs: 4096
realmlp:
  params:
    epochs: 256
mlp:
  params:
    layers: {low: 1, high: 8}
    width: {low: 16, high: 1024, log: true}
    epochs: {low: 30, high: 300, log: true}
