# Two groups of 15 in a two-choice task. The older people are more cautious and have longer non-decision times,
# and their drift rates are as high as those of the young.
#   cogfit run examples/simulate_two_groups.yaml > two_groups.csv
task: simulate
seed: 1
model:
  name: ddm
  responses: [left, right]
  parameters:
    a: {formula: ~ group, reference: {group: young}}
    t0: {formula: ~ group, reference: {group: young}}
participants: 30
trials: 200
between:
  group: [young, older]
values:
  a:group[older]: 0.3
  t0:group[older]: 0.3
