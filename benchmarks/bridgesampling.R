# The log evidence of a hierarchical lognormal race by R's bridgesampling, with its error, from cogfit's draws.
# The model is the one that benchmarks/evidence.py fits: m ~ match with correlated terms, and s and t0 fixed.
# Rscript bridgesampling.R TRIALS.csv DRAWS.csv
files <- commandArgs(trailingOnly = TRUE)
trials <- read.csv(files[1])
draws <- as.matrix(read.csv(files[2]))
people <- max(trials$participant) + 1
person <- trials$participant + 1
time <- trials$rt - 0.1

# The coordinates are two means, two SDs, their correlation, and each person's two standard scores.
log_posterior <- function(x, data) {
  scores <- matrix(x[-(1:5)], people)
  wrong <- x[1] + x[3] * scores[, 1]
  right <- wrong + x[2] + x[4] * (x[5] * scores[, 1] + sqrt(1 - x[5]^2) * scores[, 2])
  winner <- ifelse(trials$correct == 1, right[person], wrong[person])
  loser <- ifelse(trials$correct == 1, wrong[person], right[person])
  sum(dlnorm(time, winner, 0.5, log = TRUE), plnorm(time, loser, 0.5, lower.tail = FALSE, log.p = TRUE)) +
    dnorm(x[1], -0.4, 0.5, log = TRUE) + dnorm(x[2], 0, 0.6, log = TRUE) + sum(dnorm(scores, log = TRUE)) +
    sum(log(2) + dnorm(x[3:4], 0, 0.3, log = TRUE)) + dbeta((x[5] + 1) / 2, 2, 2, log = TRUE) - log(2)
}

lower <- setNames(c(-Inf, -Inf, 0, 0, -1, rep(-Inf, 2 * people)), colnames(draws))
upper <- setNames(c(rep(Inf, 4), 1, rep(Inf, 2 * people)), colnames(draws))
set.seed(1)
result <- bridgesampling::bridge_sampler(draws, log_posterior, data = NULL, lb = lower, ub = upper, silent = TRUE)
cat(result$logml, sqrt(bridgesampling::error_measures(result)$re2))
