test_that("a data frame, a file and a folder give the same estimates", {
  trials <- simulated_trials()
  folder <- withr::local_tempdir("a lab's data")
  file <- file.path(folder, "trials.rds")
  saveRDS(as.data.frame(trials), file)
  estimates <- function(data) cogfit_table(quietly(cogfit_fit(data, seed = 1)))
  expected <- estimates(trials)
  expect_equal(unique(expected$participant), unique(trials$participant))
  expect_identical(estimates(file), expected)
  expect_identical(estimates(folder), expected)
})

test_that("a data frame's columns arrive as plain values, to the last digit", {
  need_service()
  data <- data.frame(
    who = factor(c("Zo\u00eb", "\u592a\u90ce")),
    latin = iconv(c("caf\u00e9", "a,\"b\""), "UTF-8", "latin1"),
    rt = as.difftime(c(1, 2) / 64, units = "mins"),
    day = as.Date(c("2024-02-29", NA)),
    third = c(1 / 3, NA)
  )
  data$scaled <- scale(c(1, 3), scale = FALSE)
  data$pair <- cbind(a = 1:2, b = 3:4)
  data$nested <- list(1:2, "x")
  sent <- as.list(nanoparquet::read_parquet(content_of(cogfit_upload(data))))
  expect_identical(sent, list(
    who = c("Zo\u00eb", "\u592a\u90ce"), latin = c("caf\u00e9", "a,\"b\""), rt = c(0.9375, 1.875),
    day = c("2024-02-29", NA), third = c(1 / 3, NA), scaled = c(-1, 1), pair.a = 1:2, pair.b = 3:4
  ))
})

test_that("a folder's recordings, hidden files and saved results are not sent", {
  need_service()
  folder <- withr::local_tempdir()
  for (part in c("sub-01", "results")) dir.create(file.path(folder, part))
  for (name in c("sub-01/trials.csv", "sub-01/bold.nii.gz", ".hidden.csv", "results/fits.csv")) {
    writeLines(c("rt,correct", "0.5,1"), file.path(folder, name))
  }
  cat("fits.csv", file = file.path(folder, "results/.cogfit-files"))
  expect_equal(zip::zip_list(content_of(cogfit_upload(folder)))$filename, "sub-01/trials.csv")
})

test_that("read options are passed on, and a dataset can be deleted", {
  need_service()
  file <- withr::local_tempfile(lines = c("0.5", "0.7"))
  before <- count_of("datasets")
  dataset <- cogfit_upload(file, header_row = 0, names = "rt")
  expect_equal(dataset$columns, "rt")
  expect_output(print(dataset), "2 rows")
  cogfit_delete(dataset)
  expect_equal(count_of("datasets"), before)
})

test_that("what cannot be uploaded is named", {
  need_service()
  expect_error(cogfit_fit("no such file.csv"), "There is no file no such file.csv", class = "cogfit_usage_error")
  expect_error(cogfit_fit(matrix(1:4, 2)), "not this matrix")
  expect_error(cogfit_fit(data.frame(rt = numeric())), "has no rows")
  expect_error(cogfit_upload(withr::local_tempdir()), "has no file")
})
