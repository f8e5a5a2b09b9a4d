# The R package's side of the tour: Rscript r_client.R SPEC.json REPEATS. Prints the median seconds to the main table.
library(cogfit)
arguments <- commandArgs(trailingOnly = TRUE)
spec <- jsonlite::read_json(arguments[1])
options(warn = -1) # A job's warnings would break up the table.
once <- function() system.time(cogfit_table(cogfit_run(spec, progress = FALSE)))[["elapsed"]]
cat(median(replicate(as.integer(arguments[2]), once())), "\n")
