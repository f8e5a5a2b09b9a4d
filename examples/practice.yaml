# Simulates learners who practise 30 items, and finds each one's rate of forgetting.
#   cogfit run examples/practice.yaml --out results
seed: 1
steps:
  learners:
    task: simulate
    model: {name: actr_memory}
    participants: 20
    trials: 300
  fit:
    task: fit
    data: {step: learners, table: trials}
    model: {name: actr_memory}
