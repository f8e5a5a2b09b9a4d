backwards <- function() {
  trials <- simulated_trials()
  trials$session <- factor(trials$session, c("unused", "second", "first"))
  trials$dose <- factor(rep_len(c(20, 10, 5), nrow(trials)), c(20, 10, 5))
  trials
}

test_that("a factor's first level in use is the reference, unless the spec gives another", {
  trials <- backwards()
  reference <- function(data, setting, ...) {
    model <- list(name = "actr_lba", parameters = list(mu_c = setting))
    cogfit_dry_run(list(task = "fit", data = data, model = model, ...))$spec$model$parameters$mu_c$reference
  }
  expect_equal(reference(trials, list(formula = ~ session * factor(dose))), list(session = "second", dose = "20"))
  expect_equal(reference(cogfit_upload(trials), c(formula = "~ `session` + log(dose)")), list(session = "second"))
  expect_equal(
    reference(trials, list(formula = ~ session + dose, reference = c(session = "first"))),
    list(session = "first", dose = "20")
  )
  select <- list(where = list(dose = c(5, 10)))
  expect_equal(reference(trials, list(formula = ~dose), select = select), list(dose = "10"))
})

test_that("a table of people gives its order too", {
  trials <- simulated_trials()
  group <- factor(c("young", "old", "old"), c("young", "old"))
  people <- list(data = data.frame(participant = unique(trials$participant), group))
  plan <- cogfit_dry_run(list(task = "effects", data = trials, people = people, outcomes = "rt", formula = ~group))
  expect_equal(plan$spec$reference, list(group = "young"))
})

test_that("the order reaches the jobs that read a fit's table", {
  fit <- list(task = "fit", data = backwards(), model = list(name = "actr_lba"), by = "session")
  estimates <- list(step = "fit", table = "estimates")
  effects <- list(task = "effects", data = estimates, outcomes = "t_er", formula = ~session)
  jobs <- quietly(cogfit_run(list(steps = list(fit = fit, effects = effects))))
  expect_contains(cogfit_table(jobs$effects)$term, "session[first]")
  effects$data <- cogfit_source(jobs$fit, "estimates")
  expect_equal(cogfit_dry_run(effects)$spec$reference, list(session = "second"))
})
