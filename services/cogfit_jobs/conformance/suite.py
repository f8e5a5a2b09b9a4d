"""The checks, in the order in which a new model's faults are best met."""

from cogfit_jobs.conformance import every_task, likelihood

LIKELIHOOD_CHECKS = (
    likelihood.typical_values_are_allowed,
    likelihood.density_integrates_to_one,
    likelihood.gradient_matches_differences,
    likelihood.simulator_matches_likelihood,
    likelihood.search_reaches_the_truth,
)
CHECKS = (*LIKELIHOOD_CHECKS, every_task.every_task_runs_and_draws)
"""Each takes the field `model` of a spec, such as `{"name": "lba"}`, and raises AssertionError if the model fails."""
