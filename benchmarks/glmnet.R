# Rscript glmnet.R FILE PEOPLE FOLDS ALPHA: times cv.glmnet, otherwise at its defaults. FILE has the outcome and then each feature, as doubles.
suppressMessages(library(glmnet))
arguments <- commandArgs(trailingOnly = TRUE)
values <- matrix(readBin(arguments[1], "double", file.size(arguments[1]) / 8), nrow = as.integer(arguments[2]))
x <- values[, -1]
y <- values[, 1]
rm(values)
invisible(gc())
set.seed(1)
seconds <- system.time(fit <- suppressWarnings(cv.glmnet(x, y, nfolds = as.integer(arguments[3]), alpha = as.numeric(arguments[4]))))
seconds <- seconds[["user.self"]] + seconds[["sys.self"]]
cat(seconds, min(fit$cvm))
