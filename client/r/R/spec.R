# From R's lists to the JSON of a spec.
#
# R has no single values, so `by = "session"` could be a string or an array of one. The service's own schema settles
# that, and says where a dataset can stand, so this package needs to know no task and no model.

# Posts a spec, first uploading each of its files once. A refusal deletes them, so that none piles up.
post_spec <- function(service, spec, route, dry_run = FALSE) {
  if (!is.list(spec) || !rlang::is_named(spec)) refuse("A spec must be a named list, with `task` or `steps`.")
  uploads <- list()
  upload <- function(data, read) {
    key <- rlang::hash(list(data, read))
    uploads[[key]] <<- uploads[[key]] %||% rlang::inject(cogfit_upload(data, !!!read, service = service))
    uploads[[key]]$id
  }
  is_kept <- !dry_run
  on.exit(if (!is_kept) lapply(uploads, cogfit_delete))

  api <- get_json(service, "/openapi.json")
  schema <- api$paths[[route]]$post$requestBody$content[["application/json"]]$schema
  withCallingHandlers(
    {
      body <- as_field(spec, list(schema), api$components$schemas, upload)
      post_json(service, paste0(route, if (dry_run) "?dry_run=true"), body)
    },
    cogfit_usage_error = function(error) is_kept <<- FALSE
  )
}

# Gives a value the JSON type that one of `schemas` asks for. What none allows is left for the service to refuse.
as_field <- function(value, schemas, definitions, upload, key = "") {
  schemas <- alternatives(schemas, definitions)
  each <- function(part) lapply(schemas, `[[`, part)
  if (key == "data" || "JobTable" %in% each("title")) {
    value <- as_source(value, upload, is_only_data = key == "data")
  } else if (is_data(value) && "data" %in% unlist(lapply(each("properties"), names))) {
    value <- list(data = value) # It is a table of people, or the like, without its options.
  }
  if (is.null(value <- as_plain(value))) return(NULL)

  types <- unlist(each("type"))
  takes_object <- "object" %in% types
  has_fields <- if (is.null(names(value))) takes_object && !length(value) else takes_object || is.list(value)
  if (has_fields) return(as_object(as.list(value), schemas, definitions, upload))
  is_single <- !"array" %in% types || any(c("string", "number", "integer", "boolean") %in% types)
  if (is.atomic(value) && length(value) == 1 && is_single) return(as.vector(value))
  lapply(unname(as.list(value)), as_field, each("items"), definitions, upload)
}

# Uploads whatever is local, in a field that can take a dataset.
as_source <- function(value, upload, is_only_data) {
  if (is.list(value) && !is.object(value) && "file" %in% names(value)) {
    unknown <- setdiff(names(value), c("file", "read"))
    if (length(unknown)) refuse(sprintf("Unknown key '%s'. Choose from 'file', 'read'.", unknown[[1]]))
    return(upload(value$file, as.list(value[["read"]])))
  }
  if (inherits(value, "cogfit_job")) refuse("Say which of the job's tables to read, with cogfit_source(job, table).")
  is_name <- rlang::is_string(value) && grepl("^(ds_[0-9a-f]+|power2011)$", value)
  is_local <- is.data.frame(value) || rlang::is_string(value) || (is_only_data && !is.list(value))
  if (is_local && !is_name) upload(value, list()) else value
}

is_data <- function(value) {
  is.data.frame(value) || rlang::is_string(value) || inherits(value, "cogfit_dataset")
}

# Turns R's own classes into vectors and lists.
as_plain <- function(value) {
  if (inherits(value, c("cogfit_dataset", "cogfit_job"))) return(value$id)
  if (inherits(value, "formula")) {
    sides <- vapply(as.list(value)[-1], deparse1, "")
    return(paste(append(sides, "~", length(sides) - 1), collapse = " "))
  }
  if (is.factor(value) || inherits(value, "Date")) return(rlang::set_names(as.character(value), names(value)))
  if (is.data.frame(value) || !(is.null(value) || is.atomic(value) || is.list(value))) {
    refuse(sprintf("A spec cannot hold a %s there.", class(value)[[1]]))
  }
  # JSON would have null for these, which would pass for a field that was left out.
  if (is.numeric(value) && any(is.infinite(value) | is.nan(value))) refuse("A spec's numbers must be finite.")
  value
}

as_object <- function(fields, schemas, definitions, upload) {
  keys <- as.character(names(fields))
  if (!all(nzchar(keys))) refuse("Every field of a spec needs a name.")
  if (anyDuplicated(keys)) refuse(sprintf("The field '%s' is given twice.", keys[[anyDuplicated(keys)]]))
  # A constant, such as a task's name, tells which schema is meant.
  is_meant <- function(schema) {
    constants <- unlist(lapply(schema[["properties"]][keys], `[[`, "const"))
    all(vapply(names(constants), function(key) identical(unname(fields[[key]]), constants[[key]]), NA))
  }
  schemas <- Filter(is_meant, schemas)
  values <- lapply(keys, function(key) {
    inner <- lapply(schemas, function(schema) {
      schema[["properties"]][[key]] %||% schema[["patternProperties"]][[1]] %||% schema[["additionalProperties"]]
    })
    as_field(fields[[key]], inner, definitions, upload, key)
  })
  rlang::set_names(values, keys)
}

# Follows references and unions, down to the plain schemas.
alternatives <- function(schemas, definitions) {
  do.call(c, lapply(Filter(is.list, schemas), function(schema) {
    inner <- c(schema[["oneOf"]], schema[["anyOf"]], definitions[basename(as.character(schema[["$ref"]]))])
    if (length(inner)) alternatives(unname(inner), definitions) else list(schema)
  }))
}
