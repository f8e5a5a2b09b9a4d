# zero_back.csv is this job's table of trials:
#   cogfit run examples/simulate_zero_back.yaml > examples/zero_back.csv
task: simulate
seed: 2021
model: {name: actr_zero_back}
participants: 12
values:
  d: {normal: [0.5, 0.1], bounds: [0.2, 0.8]}
