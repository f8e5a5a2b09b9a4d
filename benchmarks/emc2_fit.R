# EMC2's hierarchical fit of the Forstmann data under its defaults: Rscript emc2_fit.R FILE lba, or ddm.
# Prints the CPU seconds, the least bulk ESS of a population mean, the same without sv, and the largest R-hat.
suppressMessages(library(EMC2))
arguments <- commandArgs(trailingOnly = TRUE)
trials <- read.csv(arguments[1], stringsAsFactors = TRUE)
set.seed(1)

invisible(capture.output({
  layout <- if (arguments[2] == "lba") {
    design(
      data = trials, model = LBA, matchfun = function(d) d$S == d$lR,
      formula = list(v ~ lM, sv ~ 1, B ~ E, A ~ 1, t0 ~ 1), constants = c(sv = 0)
    )
  } else {
    design(
      data = trials, model = DDM, constants = c(s = 0),
      formula = list(v ~ 0 + S, a ~ E, t0 ~ 1, Z ~ 1, sv ~ 1, s ~ 1)
    )
  }
  times <- system.time(fitted <- fit(make_emc(trials, layout), cores_for_chains = 1))
}))
means <- posterior::as_draws_array(get_pars(fitted, selection = "mu")$mu)
summary <- posterior::summarise_draws(means, "ess_bulk", "rhat")
cat(sum(times[-3]), min(summary$ess_bulk), min(summary$ess_bulk[summary$variable != "sv"]), max(summary$rhat), "\n")
