# A factor's first level is its reference, as in R's own models.
#
# The service gets only the labels, so the order goes into the `reference` of each formula. Uploads, jobs and sources
# keep it as the attribute `factors`, for the specs that name them later.

# Lists the levels that each factor of some data has in use. The service takes a blank or "NA" for a missing value.
factors_of <- function(data) {
  if (is.data.frame(data)) {
    in_use <- lapply(Filter(is.factor, as.list(data)), function(column) levels(droplevels(column)))
    in_use <- lapply(in_use, function(levels) levels[!tolower(levels) %in% c("", "na", "nan", "n/a", NA)])
    return(rlang::set_names(in_use, tolower(names(in_use))))
  }
  if (!is.list(data)) return(NULL)
  attr(data, "factors") %||% factors_of(data[["data"]] %||% data[["file"]])
}

# Gives a job's spec, or each step of a pipeline, its references and the attribute `factors`.
with_references <- function(spec, earlier = list()) {
  if (!is.list(spec)) return(spec)
  if (is.list(spec[["steps"]])) {
    for (k in seq_along(spec$steps)) spec$steps[k] <- list(with_references(spec$steps[[k]], spec$steps[seq_len(k - 1)]))
    return(spec)
  }
  inputs <- lapply(c("data", "people", "schedule"), function(field) {
    step <- inside(spec, field, "step")
    factors_of(if (rlang::is_string(step)) earlier[[step]] else spec[[field]])
  })
  factors <- selected(do.call(c, inputs), inside(spec, "select", "where"))
  if (!length(factors)) return(spec)

  spec <- with_reference(spec, factors)
  if (is.list(parameters <- inside(spec, "model", "parameters"))) {
    # A race's own factors go before any columns of the same names.
    built_in <- if (isTRUE(spec$model[["name"]] %in% c("lba", "lnr", "rdm"))) c("match", "accumulator")
    spec$model$parameters <- lapply(parameters, with_reference, factors[!names(factors) %in% built_in])
  }
  structure(spec, factors = factors)
}

# Drops the levels that a spec's filters leave out.
selected <- function(factors, where) {
  for (name in names(where)[tolower(names(where)) %in% names(factors)]) {
    levels <- factors[[tolower(name)]]
    factors[[tolower(name)]] <- levels[tolower(levels) %in% tolower(unlist(where[[name]]))]
  }
  Filter(length, factors)
}

# Fills in the references that are not given beside a formula.
with_reference <- function(fields, factors) {
  if (!"formula" %in% names(fields)) return(fields)
  parsed <- tryCatch(str2lang(as_plain(fields[["formula"]])), error = function(error) NULL)
  given <- as.list(as.list(fields)[["reference"]])
  names <- setdiff(plain_variables(parsed), names(given))
  names <- names[tolower(names) %in% names(factors)]
  if (!length(names)) return(fields)
  fields <- as.list(fields)
  fields$reference <- c(given, rlang::set_names(lapply(factors[tolower(names)], `[[`, 1), names))
  fields
}

# Leaves out those in `log(x)`, `numeric(x)`, `(1 | item)` and the like, which can have no reference.
plain_variables <- function(expression) {
  if (is.name(expression)) return(as.character(expression))
  if (!rlang::is_call(expression, c("~", "+", "-", "*", ":", "factor"))) return(character())
  unlist(lapply(as.list(expression)[-1], plain_variables))
}

# Follows a path through lists, and gives NULL where it ends early.
inside <- function(value, ...) {
  for (key in c(...)) value <- if (is.list(value) && !is.data.frame(value)) value[[key]]
  value
}
