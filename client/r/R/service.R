# Keys stay in this session, so that a saved job or workspace does not hold one.
keys <- new.env(parent = emptyenv())

#' Connect to a service
#'
#' Functions that take a `service` call this by default, so it is enough to set `COGFIT_URL` and `COGFIT_API_KEY`,
#' for example in your `.Renviron`. The key is not saved with a job or a workspace.
#'
#' @param url The service's address, such as `"http://127.0.0.1:8000"`.
#' @param key Your API key.
#' @param patience Once the service has answered, an outage of up to this many seconds is ridden out. The retries
#'   never make a job twice.
#' @return A service.
#' @export
#' @examplesIf nzchar(Sys.getenv("COGFIT_URL"))
#' cogfit_connect()
cogfit_connect <- function(url = Sys.getenv("COGFIT_URL"), key = Sys.getenv("COGFIT_API_KEY"), patience = 120) {
  if (identical(url, "")) {
    refuse("Give a service's URL, or set COGFIT_URL. To start one, run `cogfit serve` in a terminal.")
  }
  if (!rlang::is_string(url) || !grepl("^https?://[^/?#@[:space:]]+(/[^?#[:space:]]*)?$", url)) {
    refuse("`url` must be the address of a service, such as http://127.0.0.1:8000.")
  }
  if (!rlang::is_string(key) || !grepl("^[!-~]+$", key <- trimws(key), perl = TRUE)) {
    refuse("A service needs its key. Give it, or set COGFIT_API_KEY.")
  }
  if (!is.numeric(patience) || !isTRUE(patience >= 0)) refuse("`patience` must be a number of seconds.")
  keys[[digest(key)]] <- key
  service <- list(url = sub("/+$", "", url), key_digest = digest(key), patience = 0)
  withCallingHandlers(send(new_request(service, "/healthz"), service), cogfit_usage_error = function(error) {
    refuse(sprintf("%s is not the address of a cogfit service. Leave out any /v1 or /docs.", url))
  })
  service$patience <- patience
  structure(service, class = "cogfit_service")
}

#' @export
print.cogfit_service <- function(x, ...) {
  cat(sprintf("<cogfit service at %s>\n", x$url))
  invisible(x)
}

digest <- function(key) {
  paste(openssl::sha256(charToRaw(key)), collapse = "")
}

key_of <- function(service) {
  usual <- trimws(Sys.getenv("COGFIT_API_KEY"))
  key <- if (digest(usual) == service$key_digest) usual else keys[[service$key_digest]]
  key %||% refuse("This comes from another R session. Give its key to cogfit_connect(), or set COGFIT_API_KEY.")
}

new_request <- function(service, path, method = "GET") {
  if (is.null(service[["key_digest"]])) refuse("`service` must come from cogfit_connect().")
  request <- httr2::request(paste0(service$url, path)) |>
    httr2::req_method(method) |>
    httr2::req_auth_bearer_token(key_of(service)) |>
    httr2::req_options(connecttimeout = 10, low_speed_limit = 1, low_speed_time = 900) |>
    httr2::req_error(is_error = function(response) FALSE)
  if (method == "POST") {
    # All the retries have this one key. R's own generator would repeat it after set.seed().
    request <- httr2::req_headers(request, `Idempotency-Key` = paste(openssl::rand_bytes(16), collapse = ""))
  }
  if (service$patience == 0) return(request)
  httr2::req_retry(
    request,
    max_seconds = service$patience,
    retry_on_failure = TRUE,
    is_transient = function(response) httr2::resp_status(response) %in% c(502, 503, 504),
    backoff = function(tries) min(0.05 * 2^tries, 2) # The default would draw from the user's random stream.
  )
}

send <- function(request, service) {
  response <- tryCatch(httr2::req_perform(request), httr2_failure = function(error) {
    fail(sprintf("No answer from the service at %s: %s", service$url, conditionMessage(error$parent %||% error)))
  })
  if (identical(httr2::resp_content_type(response), "application/problem+json")) {
    raise_problem(httr2::resp_body_json(response))
  }
  if (httr2::resp_status(response) >= 300) {
    fail(sprintf("%s answered %s %s.", response$url, response$status_code, httr2::resp_status_desc(response)))
  }
  response
}

send_for_json <- function(request, service) {
  httr2::resp_body_json(send(request, service))
}

get_json <- function(service, path, ...) {
  new_request(service, path) |> httr2::req_url_query(..., .multi = "explode") |> send_for_json(service)
}

post_json <- function(service, path, body) {
  new_request(service, path, "POST") |>
    httr2::req_body_raw(to_json(body), "application/json") |>
    send_for_json(service)
}

# It takes 17 digits to give a double exactly.
to_json <- function(value) {
  as.character(jsonlite::toJSON(value, auto_unbox = TRUE, null = "null", na = "null", digits = I(17)))
}

segment <- function(name, what = deparse(substitute(name))) {
  check_string(name, what)
  curl::curl_escape(name)
}
