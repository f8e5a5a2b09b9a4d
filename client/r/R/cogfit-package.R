#' @keywords internal
#' @section Errors:
#' A failure raises a condition of class `cogfit_error`, with the service's message, and its whole reply as
#' `problem`. For a mistake in what you gave, it also has the class `cogfit_usage_error`.
#' @seealso [cogfit_connect()] and [cogfit_fit()] are where to start.
#' @importFrom rlang %||%
"_PACKAGE"
