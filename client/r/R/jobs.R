new_job <- function(json, service, factors = NULL) {
  texts <- c("reading", "warnings", "tables", "figures", "files")
  json[texts] <- lapply(json[texts], as.character)
  structure(json, service = service, factors = factors, class = "cogfit_job")
}

check_job <- function(job) {
  if (!inherits(job, "cogfit_job")) refuse("Give a job, such as cogfit_fit() or cogfit_job() returns.")
  job
}

job_request <- function(job, part = "", method = "GET") {
  new_request(attr(check_job(job), "service"), paste0("/v1/jobs/", job$id, part), method)
}

send_for_job <- function(request, job) {
  new_job(send_for_json(request, attr(job, "service")), attr(job, "service"), attr(job, "factors"))
}

refreshed <- function(job, wait = 0) {
  job_request(job) |> httr2::req_headers(Prefer = sprintf("wait=%g", wait)) |> send_for_job(job)
}

#' @export
print.cogfit_job <- function(x, ...) {
  cat(sprintf("<cogfit job %s: %s, %s>\n", x$id, x$task, x$state))
  for (kind in c("tables", "figures", "files")) {
    if (length(x[[kind]])) writeLines(strwrap(paste0(kind, ": ", toString(x[[kind]])), exdent = 2))
  }
  invisible(x)
}

#' Find jobs
#'
#' `cogfit_job()` fetches a job as it is now. `cogfit_jobs()` lists the project's jobs, newest first.
#'
#' @param id A job's id.
#' @param ... Filters: `state`, `task`, `model`, `dataset`, `since`, `until`, and `label`, such as `"study:pilot"`.
#' @param limit The most jobs to list.
#' @param service From [cogfit_connect()].
#' @return A job; or a tibble with each one's `id`, `task`, `state`, `created_at` and `labels`.
#' @export
#' @examplesIf nzchar(Sys.getenv("COGFIT_URL"))
#' cogfit_jobs(task = "fit", limit = 5)
cogfit_job <- function(id, service = cogfit_connect()) {
  new_job(get_json(service, paste0("/v1/jobs/", segment(id))), service)
}

#' @rdname cogfit_job
#' @export
cogfit_jobs <- function(..., limit = 100, service = cogfit_connect()) {
  filters <- lapply(rlang::list2(...), function(value) {
    if (inherits(value, "POSIXt")) return(format(as.POSIXct(value), "%Y-%m-%dT%H:%M:%SZ", tz = "UTC"))
    if (inherits(value, "cogfit_dataset")) value$id else as.character(value)
  })
  jobs <- list()
  while (length(jobs) < limit) {
    page <- get_json(service, "/v1/jobs", !!!filters, limit = min(limit - length(jobs), 1000))
    jobs <- c(jobs, page$items)
    if (is.null(filters$cursor <- page$next_cursor)) break
  }
  column <- function(name) vapply(jobs, `[[`, "", name)
  tibble::tibble(
    id = column("id"),
    task = column("task"),
    state = column("state"),
    created_at = as.POSIXct(column("created_at"), tz = "UTC", format = "%Y-%m-%dT%H:%M:%OS"),
    labels = lapply(jobs, function(job) unlist(job$labels))
  )
}

#' Cancel a job, or delete a job or a dataset
#'
#' A job can be deleted once it has ended. Nothing can be deleted while a job that used it is kept.
#'
#' @param job A job that has not ended.
#' @param x A job or a dataset.
#' @return `cogfit_cancel()` returns the job, and `cogfit_delete()` nothing.
#' @export
cogfit_cancel <- function(job) {
  job_request(job, "/cancel", "POST") |> send_for_job(job)
}

#' @rdname cogfit_cancel
#' @export
cogfit_delete <- function(x) {
  kind <- if (inherits(x, "cogfit_job")) "jobs" else if (inherits(x, "cogfit_dataset")) "datasets"
  if (is.null(kind)) refuse("Give a job or a dataset.")
  new_request(attr(x, "service"), paste("/v1", kind, x$id, sep = "/"), "DELETE") |> send(attr(x, "service"))
  invisible()
}

#' Name a job's table as another job's data
#'
#' The table stays on the service, and the job need not have finished.
#'
#' @param job A job.
#' @param table The name of one of its tables.
#' @return A list, to stand wherever a spec takes a dataset.
#' @export
cogfit_source <- function(job, table) {
  check_string(table)
  structure(list(job = check_job(job)$id, table = table), factors = attr(job, "factors"))
}
