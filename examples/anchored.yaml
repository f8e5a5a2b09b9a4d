# Anchors the scale by the activation of wrong answers, which leaves the latency factor free.
task: fit
data: {file: retrieval.csv}
by: [session]
select: {min_trials: 50, min_errors: 5}
model:
  name: actr_lba
  parameters:
    mu_f: {fixed: -1.3}
    F: {free: true}
