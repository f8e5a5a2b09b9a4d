# The tests use the service at COGFIT_URL, and should have a project of their own.
need_service <- function() {
  if (nzchar(Sys.getenv("COGFIT_URL"))) return(invisible())
  if (Sys.getenv("CI") == "true") stop("COGFIT_URL is not set.")
  skip("COGFIT_URL is not set.")
}

quietly <- function(code) {
  suppressWarnings(suppressMessages(code), classes = "cogfit_warning")
}

simulation <- list(task = "simulate", seed = 1, model = list(name = "actr_lba"), participants = 3, trials = 120)

simulated_trials <- function() {
  need_service()
  trials <- cogfit_table(quietly(cogfit_run(simulation)), "trials")[c("participant", "correct", "rt")]
  trials$session <- factor(rep_len(c("first", "second"), nrow(trials)))
  trials
}

count_of <- function(kind) {
  get_json(cogfit_connect(), "/v1/usage")[[kind]]
}

content_of <- function(dataset) {
  service <- attr(dataset, "service")
  file <- withr::local_tempfile(.local_envir = parent.frame())
  response <- send(new_request(service, sprintf("/v1/datasets/%s/content", dataset$id)), service)
  writeBin(httr2::resp_body_raw(response), file)
  file
}
