test_that("a missing or malformed address or key is named", {
  expect_error(cogfit_connect("", "key"), "COGFIT_URL", class = "cogfit_usage_error")
  expect_error(cogfit_connect("localhost:8000", "key"), "such as http://", class = "cogfit_usage_error")
  expect_error(cogfit_connect("http://127.0.0.1:8000", ""), "COGFIT_API_KEY", class = "cogfit_usage_error")
  expect_error(cogfit_connect("http://127.0.0.1:8000", "a\r\nb"), "COGFIT_API_KEY", class = "cogfit_usage_error")
})

test_that("an address with a path too many is named", {
  need_service()
  expect_error(cogfit_connect(paste0(Sys.getenv("COGFIT_URL"), "/v1")), "not the address of a cogfit service")
})

test_that("a wrong key raises the service's problem", {
  need_service()
  error <- expect_error(cogfit_jobs(service = cogfit_connect(key = "wrong")), class = "cogfit_usage_error")
  expect_equal(error$problem$status, 401)
  expect_equal(conditionMessage(error), error$problem$detail)
})

test_that("a saved job holds no key, and works wherever the key is set", {
  need_service()
  key <- Sys.getenv("COGFIT_API_KEY")
  saved <- serialize(quietly(cogfit_run(simulation)), NULL)
  expect_length(grepRaw(key, saved, fixed = TRUE), 0)
  rm(list = ls(keys), envir = keys)
  expect_equal(nrow(cogfit_table(unserialize(saved), "trials")), 360)
  withr::local_envvar(COGFIT_API_KEY = "another")
  expect_error(cogfit_table(unserialize(saved)), "another R session")
})

test_that("set.seed() neither repeats a job nor is disturbed", {
  need_service()
  submit <- function() withr::with_seed(1, list(id = cogfit_submit(simulation)$id, draw = runif(1)))
  first <- submit()
  expect_false(submit()$id == first$id)
  expect_equal(first$draw, withr::with_seed(1, runif(1)))
})
