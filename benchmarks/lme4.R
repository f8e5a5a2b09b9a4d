# Rscript lme4.R FILE: times glmer, at its defaults, on the two mixed models of the tour's `effects`.
suppressMessages(library(lme4))
trials <- read.csv(commandArgs(trailingOnly = TRUE)[1])
trials$correct <- trials$correct == "true"
cat(system.time(suppressMessages(suppressWarnings({
  glmer(correct ~ factor(answer) + scale(trial) + (1 | participant), trials, binomial)
  try(glmer(rt ~ factor(answer) + scale(trial) + (1 | participant), trials, Gamma("log")))
})))[["elapsed"]])
