# Errors and messages. Their text may come from users' files, so it never passes through cli's templates.

fail <- function(message, ..., class = NULL) {
  rlang::abort(printable(message), class = c(class, "cogfit_error"), ..., call = NULL)
}

refuse <- function(message, ...) {
  fail(message, ..., class = "cogfit_usage_error")
}

# Raises one of the API's problem bodies.
raise_problem <- function(problem, ...) {
  describe <- function(fault) paste(c(fault[["pointer"]][nzchar(fault[["pointer"]])], fault$detail), collapse = ": ")
  lines <- vapply(problem[["errors"]] %||% list(problem), describe, "")
  raise <- if (problem$status < 500) refuse else fail
  raise(paste(lines, collapse = "\n"), problem = problem, ...)
}

say <- function(lines) {
  for (line in lines) rlang::inform(printable(line), class = "cogfit_message")
}

# Replaces control characters, so that a label cannot steer a terminal.
printable <- function(text) {
  gsub("(?!\n)\\p{Cc}", "?", text, perl = TRUE)
}

check_string <- function(value, what = deparse(substitute(value))) {
  if (!rlang::is_string(value) || !nzchar(value)) refuse(sprintf("`%s` must be one string.", what))
}
