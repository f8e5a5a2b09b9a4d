#' Fit a model
#'
#' Fits a model to each participant's trials, and waits for the result.
#'
#' @param data A data frame with a row for each trial, a path, a dataset, or another job's [cogfit_source()].
#' @param model A name, such as `"lba"` or `"ddm"`, or a list with a `name` and `parameters`. By default it is
#'   `"actr_lba"`, or a preset's model.
#' @param ... The other fields of the spec, such as `by`, `columns`, `select` and `seed`.
#' @param method A name, such as `"bayes"`, or a list with a `name` and options.
#' @inheritParams cogfit_run
#' @inherit cogfit_run return
#' @export
#' @examplesIf nzchar(Sys.getenv("COGFIT_URL"))
#' study <- cogfit_run(list(task = "simulate", model = list(name = "actr_lba"), participants = 3))
#' job <- cogfit_fit(cogfit_table(study, "trials"), select = list(min_trials = 20))
#' cogfit_table(job)
cogfit_fit <- function(data, model = NULL, ..., method = NULL, progress = TRUE, service = cogfit_connect()) {
  fields <- rlang::list2(...)
  named <- function(choice) if (rlang::is_string(choice)) list(name = choice) else choice
  spec <- c(list(task = "fit", data = data), fields)
  spec$model <- named(model %||% if (is.null(fields[["preset"]])) "actr_lba")
  spec$method <- named(method)
  cogfit_run(spec, progress = progress, service = service)
}

#' Run any job or pipeline
#'
#' `cogfit_run()` submits a spec and waits, and interrupting it cancels the job. `cogfit_submit()` returns at once.
#' `cogfit_dry_run()` says what a job would do, and keeps nothing.
#'
#' @param spec A named list, with the fields that the service's `/docs` describes. A pipeline has `steps`.
#'   Wherever it takes a dataset, give a data frame, a path, a dataset or a [cogfit_source()]. Wherever it takes a
#'   job's id, give the job. Formulas may be R's own, and `NULL` or `NA` is JSON's null.
#' @param progress Whether to say how the data were read, and to show a progress bar.
#' @param service From [cogfit_connect()].
#' @return A job: a list with its `id`, `state`, resolved `spec`, `reading` and `warnings`, and the names of its
#'   `tables`, `figures` and `files`. A pipeline gives a named list of jobs.
#' @export
#' @examplesIf nzchar(Sys.getenv("COGFIT_URL"))
#' study <- cogfit_run(list(task = "simulate", model = list(name = "actr_lba"), participants = 3))
#' spec <- list(task = "fit", data = cogfit_source(study, "trials"), model = list(name = "actr_lba"))
#' cogfit_dry_run(spec)$reading
#' cogfit_wait(cogfit_submit(spec))
cogfit_run <- function(spec, progress = TRUE, service = cogfit_connect()) {
  submitted <- cogfit_submit(spec, service)
  withCallingHandlers(cogfit_wait(submitted, progress), interrupt = function(condition) {
    for (job in as_jobs(submitted)) {
      attr(job, "service")$patience <- 0
      tryCatch(cogfit_cancel(job), cogfit_error = function(error) NULL)
    }
  })
}

#' @rdname cogfit_run
#' @export
cogfit_submit <- function(spec, service = cogfit_connect()) {
  spec <- with_references(spec)
  if (!"steps" %in% names(spec)) return(new_job(post_spec(service, spec, "/v1/jobs"), service, attr(spec, "factors")))
  jobs <- post_spec(service, spec, "/v1/pipelines")$steps
  Map(function(job, step) new_job(job, service, attr(step, "factors")), jobs, spec$steps[names(jobs)])
}

#' @rdname cogfit_run
#' @export
cogfit_dry_run <- function(spec, service = cogfit_connect()) {
  if ("steps" %in% names(spec)) refuse("A dry run takes one job, since later steps read what the earlier ones make.")
  plan <- post_spec(service, with_references(spec), "/v1/jobs", dry_run = TRUE)
  plan[c("reading", "warnings")] <- list(as.character(plan$reading), as.character(plan$warnings))
  plan
}

#' Wait for a job
#'
#' Raises the job's error unless it succeeds, and gives its notes as warnings of class `cogfit_warning`. An
#' error has the `job`, and for a pipeline all its `jobs`. Interrupting this leaves the job running.
#'
#' @param job A job, or a pipeline's list of jobs.
#' @param timeout After this many seconds, an error of class `cogfit_timeout` is raised, and the job goes on.
#' @inheritParams cogfit_run
#' @return The job, or the list of jobs.
#' @export
cogfit_wait <- function(job, progress = TRUE, timeout = Inf) {
  deadline <- Sys.time() + timeout
  if (inherits(job, "cogfit_job")) return(wait_for(job, progress, deadline))
  jobs <- as_jobs(job)
  for (step in seq_along(jobs)) {
    jobs[[step]] <- withCallingHandlers(wait_for(jobs[[step]], progress, deadline), cogfit_error = function(error) {
      error$message <- sprintf("In the step %s: %s", names(jobs)[step] %||% step, error$message)
      error$jobs <- jobs
      stop(error)
    })
  }
  jobs
}

as_jobs <- function(job) {
  jobs <- if (inherits(job, "cogfit_job") || !is.list(job)) list(job) else job
  lapply(jobs, check_job)
}

wait_for <- function(job, progress, deadline) {
  if (progress) cli::cli_progress_bar(job$task, total = 1, auto_terminate = FALSE)
  said <- character()
  repeat {
    if (progress) {
      lines <- c(job$reading, job$progress[["stage"]])
      say(setdiff(lines, said))
      said <- union(said, lines)
      cli::cli_progress_update(set = job$progress$done, total = max(job$progress$total, 1), status = job$state)
    }
    if (job$state %in% c("succeeded", "failed", "cancelled")) break
    if (Sys.time() > deadline) {
      fail(sprintf("The job %s is still %s.", job$id, job$state), job = job, class = "cogfit_timeout")
    }
    job <- refreshed(job, wait = 0.5)
  }
  if (progress) cli::cli_progress_done()
  if (!is.null(job[["error"]])) raise_problem(job$error, job = job)
  if (job$state == "cancelled") fail("The job was cancelled.", job = job)
  for (note in job$warnings) rlang::warn(printable(note), class = "cogfit_warning")
  job
}
