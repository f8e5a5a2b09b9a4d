# EMC2's compiled likelihood: Rscript emc2_density.R FILE MODEL NAME=VALUE ..., with values on EMC2's sampling scale.
# A race's v or m is given for each accumulator, as v_lRright and v_lRwrong. RTs are not rounded, as EMC2's fits do by default.
# Prints trials a second in the best of several rounds, and the log-likelihood.
suppressMessages(library(EMC2))
arguments <- commandArgs(trailingOnly = TRUE)
given <- read.csv(arguments[1])
trials <- data.frame(subjects = factor(1), R = factor(given$correct, 0:1, c("wrong", "right")), rt = given$rt)
pairs <- do.call(rbind, strsplit(arguments[-(1:2)], "="))
values <- setNames(as.numeric(pairs[, 2]), pairs[, 1])
formulas <- paste(sub("_lR.*", "", names(values)), ifelse(grepl("_lR", names(values)), "~ 0 + lR", "~ 1"))

invisible(capture.output(suppressWarnings(suppressMessages({
  layout <- design(data = trials, model = get(arguments[2]), formula = lapply(unique(formulas), as.formula))
  sampler <- make_emc(trials, layout, type = "single", compress = FALSE, rt_resolution = NULL)[[1]]
}))))
# A sampler passes many particles in each call, which spreads the call's cost.
particles <- t(replicate(200, values[names(sampled_pars(layout))]))
logliks <- function() EMC2:::calc_ll_manager(particles, sampler$data[[1]], sampler$model)
cpu_seconds <- function(calls) system.time(for (i in 1:calls) logliks(), gcFirst = FALSE)[["user.self"]]
repeats <- ceiling(0.1 / max(cpu_seconds(1), 0.001))
seconds <- min(replicate(if (repeats > 1) 7 else 2, cpu_seconds(repeats)))
cat(repeats * nrow(particles) * nrow(trials) / seconds, format(logliks()[1], digits = 15), "\n")
