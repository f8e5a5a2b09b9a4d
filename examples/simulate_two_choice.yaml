# A lexical decision study of 12 people, who lower their bounds when told to be quick, and lean towards "word".
#   cogfit run examples/simulate_two_choice.yaml > two_choice.csv
task: simulate
seed: 2008
model:
  name: ddm
  responses: [nonword, word]
  parameters:
    a: {formula: ~ emphasis}
participants: 12
trials: 240
factors:
  emphasis: [accuracy, speed]
values:
  w: {normal: [0.56, 0.03]}
  a:emphasis[speed]: {normal: [-0.35, 0.1]}
