#' Fetch a table
#'
#' @param job A job.
#' @param name One of `job$tables`. By default it is the main result, such as a fit's estimates.
#' @return A tibble. Labels, such as `participant`, are text.
#' @export
#' @examplesIf nzchar(Sys.getenv("COGFIT_URL"))
#' study <- cogfit_run(list(task = "simulate", model = list(name = "actr_lba"), participants = 3))
#' cogfit_table(study, "trials")
cogfit_table <- function(job, name = NULL) {
  if (is.null(name)) {
    if (check_job(job)$state != "succeeded") job <- refreshed(job)
    if (job$state != "succeeded") refuse(sprintf("The job has no result, since its state is %s.", job$state))
    name <- job$tables[[1]]
  }
  file <- tempfile()
  on.exit(unlink(file))
  writeBin(fetch(job, paste0("/tables/", segment(name)), format = "parquet"), file)
  options <- nanoparquet::parquet_options(use_arrow_metadata = FALSE)
  tibble::as_tibble(nanoparquet::read_parquet(file, options = options), .name_repair = "minimal")
}

#' Draw or save a figure
#'
#' @param job A job.
#' @param name One of `job$figures`.
#' @param file A path that ends in `.svg` or `.png`. Without one, the figure is drawn on the graphics device.
#' @return `file`, invisibly.
#' @export
#' @examplesIf nzchar(Sys.getenv("COGFIT_URL"))
#' study <- cogfit_run(list(task = "simulate", model = list(name = "actr_lba"), participants = 3))
#' job <- cogfit_fit(cogfit_source(study, "trials"))
#' cogfit_figure(job, "distributions")
cogfit_figure <- function(job, name, file = NULL) {
  part <- paste0("/figures/", segment(name))
  if (is.null(file)) {
    picture <- png::readPNG(fetch(job, part, format = "png"), native = TRUE)
    grid::grid.newpage()
    grid::grid.raster(picture)
    return(invisible())
  }
  check_string(file)
  format <- tolower(tools::file_ext(file))
  if (!format %in% c("svg", "png")) refuse("A figure's file must end in .svg or .png.")
  save_part(job, part, file, format = format)
}

#' Save a job's report or one of its files
#'
#' @param job A job.
#' @param name One of `job$files`, such as `"draws.nc"`.
#' @param file Where to write it. The report is a whole HTML page.
#' @return `file`, invisibly.
#' @export
cogfit_report <- function(job, file) {
  save_part(job, "/report", file)
}

#' @rdname cogfit_report
#' @export
cogfit_file <- function(job, name, file) {
  save_part(job, paste0("/files/", segment(name)), file)
}

#' Fetch a job's provenance
#'
#' @param job A job.
#' @return A list with its inputs and their hashes, its spec and seed, the versions, and the same for its `parents`.
#' @export
cogfit_provenance <- function(job) {
  send_for_json(job_request(job, "/provenance"), attr(job, "service"))
}

fetch <- function(job, part, ...) {
  job_request(job, part) |> httr2::req_url_query(...) |> send(attr(job, "service")) |> httr2::resp_body_raw()
}

# The file is opened only once all has arrived, so a failure leaves an earlier one whole.
save_part <- function(job, part, file, ...) {
  check_string(file)
  if (!dir.exists(dirname(file))) refuse(sprintf("There is no folder %s.", dirname(file)))
  content <- fetch(job, part, ...)
  writeBin(content, file)
  invisible(file)
}
