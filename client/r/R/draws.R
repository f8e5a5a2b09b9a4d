#' Fetch a hierarchical fit's draws
#'
#' The posterior has the population's `mean`, `sd` and `correlation` by term, and `individual` by participant and
#' term. They are indexed by name, as in `mean[t0]` and `individual[p01,t0]`. A comma in a name becomes a semicolon.
#'
#' @param job A fit with the method `"bayes"`.
#' @param group `"posterior"` or `"sample_stats"`; or one of the `groups` that the fit asked for, which are `"prior"`,
#'   `"log_likelihood"` and `"posterior_predictive"`.
#' @return A [posterior::draws_array()], by iteration, chain and variable.
#' @export
cogfit_draws <- function(job, group = "posterior") {
  rlang::check_installed(c("ncdf4", "posterior"), "to read draws.")
  check_string(group)
  if (!"draws.nc" %in% refreshed(job)$files) refuse("This job has no draws. They come from the method \"bayes\".")
  file <- tempfile()
  on.exit(unlink(file))
  netcdf <- ncdf4::nc_open(cogfit_file(job, "draws.nc", file))
  on.exit(ncdf4::nc_close(netcdf), after = FALSE, add = TRUE)

  is_drawn <- function(variable) "draw" %in% basename(vapply(variable$dim, `[[`, "", "name"))
  variables <- Filter(is_drawn, netcdf$var)
  groups <- dirname(names(variables))
  if (!group %in% groups) {
    refuse(sprintf("These draws have no group '%s'. Choose from %s.", group, toString(sQuote(unique(groups), FALSE))))
  }
  parts <- lapply(unname(variables[groups == group]), read_variable, netcdf)
  do.call(posterior::bind_draws, parts)
}

# ncdf4 lists dimensions from the last, so the chain and the draw come at the end.
read_variable <- function(variable, netcdf) {
  values <- ncdf4::ncvar_get(netcdf, variable, collapse_degen = FALSE)
  rank <- length(variable$dim)
  indices <- rev(seq_len(rank - 2))
  values <- aperm(values, c(rank - 1, rank, indices))
  labels <- lapply(variable$dim[indices], function(dimension) {
    if (!is.character(dimension$vals)) return(seq_len(dimension$len))
    Encoding(dimension$vals) <- "UTF-8"
    gsub(",", ";", dimension$vals, fixed = TRUE) # The posterior package would take a comma for another index.
  })
  names <- basename(variable$name)
  if (length(labels)) names <- sprintf("%s[%s]", names, do.call(paste, c(expand.grid(labels), sep = ",")))
  posterior::as_draws_array(array(values, c(dim(values)[1:2], length(names)), list(NULL, NULL, names)))
}
