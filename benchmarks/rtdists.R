# The peer's side of benchmarks/accumulators.py.
suppressMessages(library(rtdists))
arguments <- commandArgs(trailingOnly = TRUE)
trials <- read.csv(arguments[2])
trials$response <- 2 - trials$correct

# Trials a second of n1PDF, in its best of several rounds.
density_rate <- function(A) {
  by_winner <- split(trials$rt, trials$response)
  mu <- c(-0.5, -1.5)
  sigma <- c(1, 1.5)
  loglik <- function() {
    sum(sapply(1:2, function(k) sum(log(n1PDF(
      by_winner[[k]], A = A, b = 1 + A / 2, t0 = 0.05, meanlog_v = mu[c(k, 3 - k)], sdlog_v = sigma[c(k, 3 - k)],
      distribution = "lnorm", silent = TRUE
    )))))
  }
  seconds <- min(replicate(7, system.time(for (i in 1:200) loglik())[["elapsed"]]))
  cat(200 * nrow(trials) / seconds, format(loglik(), digits = 15), "\n")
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
  density_rate(as.numeric(arguments[3]))
} else {
  people <- split(trials, factor(trials$participant, unique(trials$participant)))
  starts <- as.integer(arguments[3])
  seconds <- system.time(fits <- parallel::mclapply(people, fit, starts, mc.cores = 2))[["elapsed"]]
  cat(seconds, format(unlist(fits), digits = 10), "\n")
}
