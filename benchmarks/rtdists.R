# The peer's side of accumulators.py and likelihoods.py.
suppressMessages(library(rtdists))
arguments <- commandArgs(trailingOnly = TRUE)
trials <- read.csv(arguments[2])
trials$response <- 2 - trials$correct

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
  seconds <- min(replicate(7, system.time(for (i in 1:repeats) loglik())[["elapsed"]]))
  cat(repeats * nrow(trials) / seconds, format(loglik(), digits = 15), "\n")
}

# The paper's procedure: nlminb on dLBA from random starts, with sigma_c = 1.
fit <- function(person, starts) {
  cost <- function(p) {
    if (!all(is.finite(p))) return(1e6)
    density <- dLBA(
      person$rt, person$response, A = p[1], b = p[1] + p[2], t0 = p[3], meanlog_v = p[4:5], sdlog_v = c(1, p[6]),
      distribution = "lnorm", silent = TRUE
    )
    if (all(is.finite(density) & density > 0)) -sum(log(density)) else 1e6
  }
  set.seed(sum(person$correct))
  runs <- replicate(starts, simplify = FALSE, {
    start <- c(runif(2), runif(1, 0, min(person$rt)), runif(2, -2, 0), runif(1, 0.5, 2))
    # A stays off 0, where rtdists' lognormal density is wrong.
    nlminb(start, cost, lower = c(1e-6, 0, 0, -Inf, -Inf, 0.05))
  })
  best <- runs[[which.min(sapply(runs, `[[`, "objective"))]]
  c(loglik = -best$objective, shortest_decision = min(person$rt) - best$par[3])
}

if (arguments[1] == "density") {
  given <- as.numeric(arguments[-(1:3)])
  density_rate(arguments[3], given[1], given[2], given[3], given[4:5], given[6:7])
} else {
  people <- split(trials, factor(trials$participant, unique(trials$participant)))
  starts <- as.integer(arguments[3])
  seconds <- system.time(fits <- parallel::mclapply(people, fit, starts, mc.cores = 2))[["elapsed"]]
  cat(seconds, format(unlist(fits), digits = 10), "\n")
}
