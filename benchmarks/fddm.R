# fddm's side of the benchmarks: Rscript fddm.R density FILE V A T0 SV, or fit FILE.
suppressMessages(library(fddm))
arguments <- commandArgs(trailingOnly = TRUE)
cpu_seconds <- function(expression) sum(system.time(expression)[c("user.self", "sys.self")])
trials <- read.csv(arguments[2])
trials$response <- factor(trials$correct, 0:1, c("lower", "upper"))

if (arguments[1] == "density") {
  # Trials a second in its best of several rounds, and the log-likelihood.
  p <- as.numeric(arguments[-(1:2)])
  loglik <- function() sum(dfddm(trials$rt, trials$response, v = p[1], a = p[2], t0 = p[3], sv = p[4], log = TRUE))
  seconds <- min(replicate(7, cpu_seconds(for (i in 1:2000) loglik())))
  cat(2000 * nrow(trials) / seconds, format(loglik(), digits = 15), "\n")
} else {
  # The seconds that ddm() takes for everyone, and each person's log-likelihood.
  people <- split(trials, factor(trials$participant, unique(trials$participant)))
  fit <- function(person) tryCatch(ddm(rt + response ~ 1, sv = ~ 1, data = person)$loglik, error = function(e) NaN)
  seconds <- cpu_seconds(logliks <- suppressWarnings(sapply(people, fit)))
  cat(seconds, format(logliks, digits = 10), "\n")
}
