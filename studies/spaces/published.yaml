# Each network at its published size and with its published recipe, or the nearest that the sources allow.
#   automl run table.csv --target y --models node_ple,tabm --trials 1 --spaces studies/spaces/published.yaml
# On a CPU, a fit takes from minutes to hours.
node:
  params:
    trees: 2048
    layers: 1
    depth: 6
    extra_dim: 0
    dropout: 0.0
    start_cutoff: 1.0
    max_layer_inputs: 0
    scaling: quantile
    schedule: constant
    averaging: checkpoints
    precision: float32
    embedding_rate: 1.0
    optimizer: qhadam
    learning_rate: 0.001
    leaf_rate: 1.0
    selection_rate: 1.0
    weight_decay: 0.0
    batch_size: 512
    epochs: 1000
    patience: 0.1
  portfolio: [{}]
node_ple:
  params:
    trees: 4096
    layers: 2
    depth: 6
    extra_dim: 2
    dropout: 0.0
    start_cutoff: 1.0
    max_layer_inputs: 0
    scaling: quantile
    embedding: ple
    embedding_width: 64
    category_width: 64
    max_inputs: 65536
    binning: quantile
    bins: 48
    bin_waves: 0.0
    schedule: constant
    averaging: checkpoints
    precision: float32
    embedding_rate: 1.0
    optimizer: qhadam
    learning_rate: 0.001
    leaf_rate: 1.0
    selection_rate: 1.0
    weight_decay: 0.0
    batch_size: 512
    epochs: 1000
    patience: 0.1
  portfolio: [{}]
bfcn:
  params:
    stages: 3
    width: 256
    reweight: 0.5
    dropout: 0.0
    embedding: none
    scaling: quantile
    schedule: constant
    averaging: none
    precision: float32
    embedding_rate: 1.0
    learning_rate: 0.001
    weight_decay: 0.01
    beta2: 0.999
    batch_size: 256
    epochs: 1000
    patience: 0.02
  portfolio: [{}]
boostresnet:
  params:
    stages: 25
    width: 128
    dropout: 0.1
    loss: exponential
    fine_tune: false
    embedding: none
    scaling: quantile
    schedule: constant
    averaging: none
    precision: float32
    embedding_rate: 1.0
    learning_rate: 0.001
    stage_rate: 1.0
    weight_decay: 0.01
    beta2: 0.999
    max_gradient_norm: 1.0
    batch_size: 100
    epochs: 520
    patience: 1.0
  portfolio: [{}]
tabm:
  params:
    members: 32
    variant: full
    layers: 2
    width: 512
    dropout: 0.1
    embedding: ple_residual
    embedding_width: 16
    max_inputs: 65536
    one_hot_levels: 4096
    binning: quantile
    bins: 48
    bin_waves: 0.0
    scaling: quantile
    schedule: constant
    averaging: none
    precision: float32
    embedding_rate: 1.0
    learning_rate: 0.002
    weight_decay: 0.0003
    beta2: 0.999
    max_gradient_norm: 1.0
    batch_size: 256
    epochs: 1000
    patience: 0.016
  portfolio: [{}]
realmlp:
  params:
    layers: 3
    width: 256
    activation: auto
    dropout: 0.15
    input_scale: true
    label_smoothing: 0.1
    embedding: pbld
    sigma: 0.1
    max_inputs: 65536
    schedule: four_cycles
    averaging: none
    precision: float32
    learning_rate: 0.04
    weight_decay: 0.02
    batch_size: 256
    epochs: 256
    patience: 1.0
  portfolio: [{}]
mlp:
  params:
    layers: 4
    width: 47
    activation: relu
    batch_norm: false
    dropout: 0.0
    embedding: none
    one_hot_levels: 4096
    scaling: standard
    schedule: constant
    averaging: none
    precision: float32
    embedding_rate: 1.0
    learning_rate: 0.00084
    weight_decay: 0.01
    beta2: 0.999
    batch_size: 128
    epochs: 1000
    patience: 0.02
  portfolio: [{}]
