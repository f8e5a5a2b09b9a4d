test_that("a fit says how it read the data, unless asked not to", {
  trials <- simulated_trials()
  fit <- function(...) suppressWarnings(cogfit_fit(trials, ...), classes = "cogfit_warning")
  said <- capture_messages(job <- fit())
  expect_gt(length(job$reading), 0)
  expect_contains(trimws(said), trimws(job$reading))
  expect_no_message(fit(progress = FALSE))
  expect_output(print(job), "fit, succeeded>\ntables: estimates")
})

test_that("a job's notes are warnings", {
  trials <- simulated_trials()
  trials <- trials[trials$participant != trials$participant[[1]] | seq_len(nrow(trials)) < 10, ]
  warned <- capture_warnings(job <- cogfit_fit(trials, select = list(min_trials = 50), progress = FALSE))
  expect_gt(length(warned), 0)
  expect_equal(warned, job$warnings)
})

test_that("jobs feed other jobs", {
  trials <- simulated_trials()
  apart <- quietly(cogfit_fit(trials, by = "session"))
  effects <- quietly(cogfit_run(list(
    task = "effects", data = cogfit_source(apart, "estimates"), outcomes = "t_er", formula = ~session
  )))
  expect_contains(cogfit_table(effects)$term, "session[second]")
  expect_equal(cogfit_provenance(effects)$parents[[1]]$job, apart$id)
  comparison <- quietly(cogfit_run(list(task = "compare", jobs = list(apart, cogfit_fit(trials)))))
  expect_setequal(cogfit_table(comparison)$job, unlist(comparison$spec$jobs))
})

test_that("a pipeline uploads its data once, and names a step that fails", {
  fit <- list(task = "fit", data = simulated_trials(), model = list(name = "actr_lba"))
  before <- count_of("datasets")
  jobs <- quietly(cogfit_run(list(steps = list(whole = fit, apart = c(fit, by = "session")))))
  expect_equal(count_of("datasets"), before + 1)
  expect_equal(vapply(jobs, `[[`, "", "state"), c(whole = "succeeded", apart = "succeeded"))

  fit$data <- list(step = "study", table = "trials")
  steps <- list(study = simulation, fit = c(fit, by = "absent"))
  error <- expect_error(quietly(cogfit_run(list(steps = steps))), "In the step fit: /by/0: .*'absent'")
  expect_equal(nrow(cogfit_table(error$jobs$study, "trials")), 360)
})

test_that("waiting can time out, and a job can be cancelled, found and deleted", {
  need_service()
  label <- basename(tempfile())
  job <- cogfit_submit(modifyList(simulation, list(task = "recover", participants = 2000, labels = c(run = label))))
  expect_error(cogfit_wait(job, progress = FALSE, timeout = 0), "is still", class = "cogfit_timeout")
  expect_error(cogfit_table(job), "has no result")
  expect_equal(cogfit_cancel(job)$state, "cancelled")
  expect_error(cogfit_wait(cogfit_job(job$id), progress = FALSE), "was cancelled")
  found <- cogfit_jobs(label = paste0("run:", label), since = Sys.time() - 3600)
  expect_equal(found$id, job$id)
  expect_equal(found$labels, list(c(run = label)))
  expect_lt(abs(as.numeric(Sys.time() - found$created_at, units = "hours")), 1)
  cogfit_delete(job)
  expect_equal(nrow(cogfit_jobs(label = paste0("run:", label))), 0)
})
