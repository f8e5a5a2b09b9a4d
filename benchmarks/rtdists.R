# rtdists' side of the benchmarks: Rscript rtdists.R density FILE ..., fit FILE STARTS MODEL, or simulate PEOPLE TRIALS MODEL.
suppressMessages(library(rtdists))
arguments <- commandArgs(trailingOnly = TRUE)
if (arguments[1] != "simulate") {
  trials <- read.csv(arguments[2])
  trials$response <- 2 - trials$correct
}

# Trials a second of n1PDF, in its best of several rounds. The two rates' parameters are the right answer's and the other's.
density_rate <- function(distribution, A, b, t0, first, second) {
  by_winner <- split(trials$rt, trials$response)
  names <- list(norm = c("mean_v", "sd_v"), lnorm = c("meanlog_v", "sdlog_v"), gamma = c("shape_v", "scale_v"),
                frechet = c("shape_v", "scale_v"))[[distribution]]
  calls <- lapply(1:2, function(k) c(
    list(by_winner[[k]], A = A, b = b, t0 = t0, distribution = distribution, silent = TRUE),
    setNames(list(first[c(k, 3 - k)], second[c(k, 3 - k)]), names)
  ))
  loglik <- function() sum(sapply(calls, function(call) sum(log(do.call(n1PDF, call)))))
  repeats <- if (distribution == "frechet") 10 else 100
  seconds <- min(replicate(7, system.time(for (i in 1:repeats) loglik())[["user.self"]]))
  cat(repeats * nrow(trials) / seconds, format(loglik(), digits = 15), "\n")
}

# Each model's arguments, from t0 and then its other free parameters; their lower bounds; and a random start.
# A stays off 0, where rtdists' lognormal density is wrong. actr_lba is the paper's, with sigma_c = 1.
models <- list(
  actr_lba = list(
    at = function(p) list(t0 = p[1], A = p[2], b = p[2] + p[3], meanlog_v = p[4:5], sdlog_v = c(1, p[6]), distribution = "lnorm"),
    lower = c(0, 1e-6, 0, -Inf, -Inf, 0.05), start = function() c(runif(2), runif(2, -2, 0), runif(1, 0.5, 2))
  ),
  lba = list(
    at = function(p) list(t0 = p[1], A = p[2], b = p[2] + p[3], mean_v = p[4:5], sd_v = c(1, 1)),
    lower = c(0, 1e-6, 0, -Inf, -Inf), start = function() c(runif(2), runif(2, 0, 3))
  ),
  lnr = list(
    at = function(p) list(t0 = p[1], A = 1e-5, b = 1, meanlog_v = p[2:3], sdlog_v = p[c(4, 4)], distribution = "lnorm"),
    lower = c(0, -Inf, -Inf, 0.05), start = function() c(runif(2, 0, 1.5), runif(1, 0.3, 1))
  )
)

# The paper's procedure: nlminb on dLBA from random starts.
fit <- function(person, starts, model) {
  cost <- function(p) {
    if (!all(is.finite(p))) return(1e6)
    density <- do.call(dLBA, c(list(person$rt, person$response, silent = TRUE), model$at(p)))
    if (all(is.finite(density) & density > 0)) -sum(log(density)) else 1e6
  }
  set.seed(sum(person$correct))
  runs <- replicate(starts, nlminb(c(runif(1, 0, min(person$rt)), model$start()), cost, lower = model$lower), simplify = FALSE)
  best <- runs[[which.min(sapply(runs, `[[`, "objective"))]]
  c(loglik = -best$objective, shortest_decision = min(person$rt) - best$par[1])
}

if (arguments[1] == "density") {
  given <- as.numeric(arguments[-(1:3)])
  density_rate(arguments[3], given[1], given[2], given[3], given[4:5], given[6:7])
} else if (arguments[1] == "simulate") {
  model <- models[[arguments[4]]]
  person <- function(k) do.call(rLBA, c(list(as.integer(arguments[3]), silent = TRUE), model$at(c(0.2, model$start()))))
  cat(system.time(do.call(rbind, lapply(seq_len(as.integer(arguments[2])), person)))[["elapsed"]])
} else {
  people <- split(trials, factor(trials$participant, unique(trials$participant)))
  starts <- as.integer(arguments[3])
  seconds <- system.time(fits <- parallel::mclapply(people, fit, starts, models[[arguments[4]]], mc.cores = 2))[["elapsed"]]
  cat(seconds, format(unlist(fits), digits = 10), "\n")
}
