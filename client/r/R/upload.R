#' Upload data
#'
#' A spec may hold a data frame or a path wherever it takes a dataset, so this is needed only for read options, or
#' to send a large file once for several jobs.
#'
#' A data frame's factors are sent as their labels, and in a formula each one's first level is its reference.
#' Durations are sent in seconds. Row names and columns of lists are left out. So are a folder's hidden files, saved
#' results, brain images, recordings, video and audio.
#'
#' @param data A data frame, or the path of a file or a folder.
#' @param ... Read options, such as `sheet = "data"`.
#' @param service From [cogfit_connect()].
#' @return A dataset, with its `id`, its `columns` and how it was `read`.
#' @export
#' @examplesIf nzchar(Sys.getenv("COGFIT_URL"))
#' cogfit_upload(data.frame(participant = "p01", correct = c(TRUE, FALSE), rt = c(0.62, 0.81)))
cogfit_upload <- function(data, ..., service = cogfit_connect()) {
  read <- rlang::list2(...)
  if (length(read) && !rlang::is_named(read)) refuse("Read options need names, such as `sheet = \"data\"`.")
  if (!is.null(read[["names"]])) read$names <- as.list(unname(read$names))
  draft <- tempfile()
  on.exit(unlink(draft))
  file <- as_form_file(data, draft)
  dataset <- new_request(service, "/v1/datasets", "POST") |>
    httr2::req_body_multipart(file = file, read = if (length(read)) to_json(read) else "{}") |>
    send_for_json(service)
  dataset$columns <- as.character(dataset$columns)
  structure(dataset, service = service, factors = factors_of(data), class = "cogfit_dataset")
}

#' @export
print.cogfit_dataset <- function(x, ...) {
  cat(printable(sprintf("<cogfit dataset %s: %s, %s rows>\n", x$id, x$name, format(x$shape$rows, big.mark = ","))))
  invisible(x)
}

# A data frame or a folder is first written to `draft`.
as_form_file <- function(data, draft) {
  if (is.data.frame(data)) {
    if (!nrow(data)) refuse("The data frame has no rows.")
    nanoparquet::write_parquet(flattened(data), draft)
    return(curl::form_file(draft, name = "data frame"))
  }
  if (!rlang::is_string(data)) refuse(sprintf("Give a data frame or one path, not this %s.", class(data)[[1]]))
  if (!file.exists(data)) refuse(sprintf("There is no file %s.", data))
  path <- normalizePath(data)
  if (!dir.exists(path)) return(curl::form_file(path, name = basename(data)))
  files <- members(path)
  if (!length(files)) refuse(sprintf("The folder %s has no file to read.", data))
  zip::zip(draft, files, root = path, compression_level = 1)
  curl::form_file(draft, name = paste0(basename(path), ".zip"))
}

# Makes each column a plain vector. A matrix, as scale() and poly() give, becomes a column for each of its own.
flattened <- function(data) {
  columns <- Map(function(name, column) {
    if (length(dim(column)) == 2) {
      parts <- as.data.frame(if (is.matrix(column)) unclass(column) else column)
      names(parts) <- if (ncol(parts) == 1) name else paste(name, colnames(column) %||% seq_along(parts), sep = ".")
      return(as.list(flattened(parts)))
    }
    if (inherits(column, "difftime")) column <- as.numeric(column, units = "secs")
    if (inherits(column, "POSIXt")) column <- format(as.POSIXct(column), "%Y-%m-%d %H:%M:%OS6")
    if (is.factor(column) || inherits(column, c("Date", "integer64", "complex"))) column <- as.character(column)
    if (is.character(column)) column <- enc2utf8(column)
    if (is.atomic(column)) rlang::set_names(list(as.vector(unclass(column))), name)
  }, enc2utf8(names(data)), data, USE.NAMES = FALSE)
  if (!length(columns <- do.call(c, columns))) refuse("The data frame has no columns.")
  list2DF(columns)
}

never_read <- paste0(
  "(\\.nii\\.gz|(?<!\\.ptseries)(?<!\\.pconn)\\.nii",
  "|\\.(mgz|dcm|edf|bdf|eeg|fdt|set|fif|cnt|meg4|nwb|snirf|mp4|mov|avi|mkv|webm|mpg|wav|mp3|flac|ogg|m4a))$"
)

members <- function(folder) {
  files <- list.files(folder, recursive = TRUE)
  lists <- list.files(folder, "^\\.cogfit-files$", all.files = TRUE, recursive = TRUE)
  results <- unlist(lapply(lists, function(path) {
    paste0(sub("[^/]*$", "", path), readLines(file.path(folder, path), warn = FALSE))
  }))
  is_unread <- files %in% results | grepl(never_read, files, ignore.case = TRUE, perl = TRUE)
  files[!is_unread & file.exists(file.path(folder, files))]
}
