# van der Velde et al. (2021) on a file of retrieval practice: the paper's filters, a fit for each session, and the
# effects of session. For your own file, change `data`, and name its study trials under `columns`.
#   cogfit run examples/sessions.yaml --out results
seed: 1
steps:
  fit:
    task: fit
    preset: van_der_velde_2021
    data: {file: retrieval.csv}
  accuracy:
    task: effects
    preset: van_der_velde_2021
    data: {step: fit, table: trials}
    outcomes: [correct]
    formula: ~ session
    reference: {session: 2}
  speed:
    task: effects
    preset: van_der_velde_2021
    data: {step: fit, table: trials}
    select: {where: {correct: [true]}}
    outcomes: [rt]
    formula: ~ session
    reference: {session: 2}
  parameters:
    task: effects
    preset: van_der_velde_2021
    data: {step: fit, table: estimates}
    outcomes: [speed, mu_difference, sigma_f, t_er]
    formula: ~ session
    reference: {session: 2}
