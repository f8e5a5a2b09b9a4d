test_that("every table is a tibble with the service's values, and labels stay text", {
  trials <- simulated_trials()
  trials$participant <- c("007", "=1+1", "Zo\u00eb")[factor(trials$participant)]
  job <- quietly(cogfit_fit(trials))
  expect_setequal(cogfit_table(job)$participant, trials$participant)
  for (name in job$tables) {
    table <- cogfit_table(job, name)
    page <- get_json(cogfit_connect(), job$links[[name]], limit = 1)
    expect_s3_class(table, "tbl_df")
    expect_equal(dim(table), c(page$total, length(page$columns)))
    for (row in page$items) expect_equal(as.list(table[1, lengths(row) > 0]), row[lengths(row) > 0], tolerance = 0)
  }
  expect_error(cogfit_table(job, "estimate"), "estimates", class = "cogfit_usage_error")
})

test_that("figures are drawn and saved, and so is the report", {
  job <- quietly(cogfit_fit(simulated_trials()))
  withr::local_dir(withr::local_tempdir())
  expect_match(readLines(cogfit_figure(job, "distributions", "a.svg")), "<svg", all = FALSE)
  expect_gt(ncol(png::readPNG(cogfit_figure(job, "distributions", "a.png"))), 500)
  expect_match(readLines(cogfit_report(job, "report.html"), warn = FALSE), "image/svg+xml", all = FALSE, fixed = TRUE)
  withr::with_pdf(NULL, {
    cogfit_figure(job, "distributions")
    expect_match(grid::grid.ls(print = FALSE)$name, "rastergrob")
  })

  saved <- tools::md5sum("a.svg")
  expect_error(cogfit_figure(job, "absent", "a.svg"), "distributions")
  expect_equal(tools::md5sum("a.svg"), saved)
  expect_error(cogfit_figure(job, "distributions", "a.pdf"), ".svg or .png")
  expect_error(cogfit_draws(job), "has no draws")
})

test_that("posterior reads the draws, and agrees with the service's summaries", {
  trials <- simulated_trials()
  trials$participant <- c("007", "p, 2", "Zo\u00eb")[factor(trials$participant)]
  job <- quietly(cogfit_fit(
    trials,
    model = list(name = "actr_lba", parameters = list(mu_c = list(formula = ~session))),
    method = list(name = "bayes", chains = 2, draws = 100, retries = 0), groups = "log_likelihood", seed = 1
  ))
  draws <- cogfit_draws(job)
  expect_equal(c(posterior::niterations(draws), posterior::nchains(draws)), c(100, 2))
  summary <- posterior::summarise_draws(draws, "median", "rhat")
  of <- function(variables, measure) as.numeric(summary[[measure]][match(variables, summary$variable)])

  effect <- subset(cogfit_table(job, "population"), term == "session[second]")
  expect_equal(of("mean[mu_c:session[second]]", "median"), effect$estimate)
  expect_equal(of("mean[mu_c:session[second]]", "rhat"), effect$rhat, tolerance = 0.001)
  people <- subset(cogfit_table(job, "estimates"), parameter == "t_er")
  names <- chartr(",", ";", people$participant)
  expect_equal(of(sprintf("individual[%s,t_er]", names), "median"), people$estimate)
  expect_setequal(rownames(posterior::as_draws_rvars(draws)$individual), names)

  expect_equal(posterior::nvariables(cogfit_draws(job, "log_likelihood")), sum(cogfit_table(job, "fits")$n_trials))
  expect_contains(posterior::variables(cogfit_draws(job, "sample_stats")), c("diverging", "lp"))
  expect_error(cogfit_draws(job, "prior"), "Choose from 'posterior'")
})
