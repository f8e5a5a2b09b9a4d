test_that("R's values become what the spec asks for", {
  plan <- cogfit_dry_run(list(
    task = "fit", data = simulated_trials(), seed = 2^53 - 1, labels = c(study = "pilot"), columns = list(),
    checks = list(by = "session"),
    select = list(
      where = list(session = factor(c("first", "second")), correct = c(TRUE, FALSE, NA)), rt = c(low = 0.1, 30)
    ),
    model = list(name = "actr_lba", parameters = list(mu_c = list(formula = ~session), t_er = list(fixed = 1 / 30)))
  ))
  expect_identical(plan$spec$seed, 2^53 - 1)
  expect_identical(plan$spec$labels, list(study = "pilot"))
  expect_identical(plan$spec$checks$by, list("session"))
  expect_identical(plan$spec$select$where$correct, list(TRUE, FALSE, NULL))
  expect_equal(plan$spec$select$rt, list(0.1, 30))
  expect_identical(plan$spec$model$parameters$t_er$fixed, 1 / 30)
  expect_identical(plan$spec$model$parameters$mu_c$formula, "~ session")
})

test_that("one number is an array only in the task that takes one", {
  need_service()
  expect_equal(cogfit_dry_run(simulation)$spec$trials, 120)
  expect_equal(cogfit_dry_run(modifyList(simulation, list(task = "recover")))$spec$trials, list(120))
})

test_that("a table of people may be given without options", {
  trials <- simulated_trials()
  people <- data.frame(participant = unique(trials$participant), age = c(20, 30, 40))
  plan <- cogfit_dry_run(list(task = "fit", data = trials, people = people, model = list(name = "actr_lba")))
  expect_match(plan$spec$people$data, "^ds_")
})

test_that("a folder of scans becomes edges", {
  need_service()
  folder <- withr::local_tempdir()
  scans <- withr::with_seed(1, replicate(3, matrix(rnorm(400), 100), simplify = FALSE))
  for (k in 1:3) write.table(scans[[k]], sprintf("%s/sub-0%d.txt", folder, k), row.names = FALSE, col.names = FALSE)
  job <- quietly(cogfit_run(list(task = "connectome", data = folder, kind = "pearson", fisher_z = FALSE)))
  edges <- cogfit_table(job, "edges")
  expect_equal(dim(edges), c(3, 7))
  expect_equal(edges[[2]], vapply(scans, function(scan) cor(scan)[1, 2], 0), tolerance = 1e-5)
})

test_that("a refusal has the service's message, and neither it nor a dry run leaves an upload", {
  trials <- simulated_trials()
  before <- count_of("datasets")
  error <- expect_error(cogfit_fit(trials, by = "{sesion}"), class = "cogfit_usage_error")
  expect_match(conditionMessage(error), "/by/0: The data have no column '{sesion}'.", fixed = TRUE)
  expect_equal(error$problem$pointer, "/by/0")
  expect_type(cogfit_dry_run(list(task = "fit", data = trials, model = list(name = "actr_lba")))$reading, "character")
  expect_equal(count_of("datasets"), before)
})

test_that("what JSON would silently change is refused", {
  trials <- simulated_trials()
  expect_error(cogfit_fit(trials, deadline = Inf), "must be finite")
  expect_error(cogfit_fit(trials, seed = 1, seed = 2), "'seed' is given twice")
  expect_error(cogfit_fit(trials, by = mean), "cannot hold a function")
  expect_error(cogfit_run("spec.yaml"), "named list")
})

test_that("a resolved spec runs again to the same result", {
  job <- quietly(cogfit_fit(simulated_trials(), by = "session"))
  expect_identical(cogfit_table(quietly(cogfit_run(job$spec))), cogfit_table(job))
})
