# The whole of Rice and Stocco (2021), with cogfit's default methods. simulate_cohort.py puts a copy beside its files:
#   python examples/simulate_cohort.py cohort
#   cogfit run cohort/pipeline.yaml --out results
seed: 1
steps:
  fit:
    task: fit
    data: {file: zero_back.csv}
    model: {name: actr_zero_back}
    select: {above_chance: false}
  importance:
    task: importance
    job: {step: fit}
  connectome:
    task: connectome
    data: {file: scans.zip}
    atlas: power2011
    drop_networks: [Auditory, Cerebellar, Uncertain]
  lasso:
    task: lasso
    features: {data: {step: connectome, table: edges}}
    outcome: {data: {step: fit, table: estimates}, parameter: Wg}
    network_test: [Salience, Default mode, Somatomotor hand]
