"""What the columns mean in the reports of `regress`, `lasso` and `predict`."""

SCORES = {
    "r_out_of_sample": "The correlation of prediction and outcome, in people whom the model had not seen",
    **dict.fromkeys(("r_lower", "r_upper"), "Its 95% interval"),
    "r2_out_of_sample": "The share of the outcome's variance that is predicted. Under 0, the mean would do better",
    **dict.fromkeys(("r_sd", "r2_sd", "auc_sd"), "How much the score varies between random splits"),
    "p_permutation": "How often shuffled outcomes are predicted as well",
    "p_adjusted": "That, allowing for the number of models",
    "n_permutations": "How many shuffles were tried",
    "auc": "The chance that someone of the positive class scores above someone of the other. 0.5 is chance",
    **dict.fromkeys(("auc_lower", "auc_upper"), "The AUC's 95% interval"),
    "balanced_accuracy": "The share who are classed rightly, averaged over the two classes",
    "r_in_sample": "The correlation in the people that the model was fitted to. It is high even on noise",
    "reliability": "The split-half reliability of the outcome",
    "r_ceiling": "About the highest r that this reliability allows",
    "lambda": "The strength of the penalty",
    "intercept": "The constant in each prediction",
    "n": "How many participants counted",
    **dict.fromkeys(("n_selected", "n_features"), "How many features the final model uses, and of how many"),
}
DETAILS = SCORES | {
    "r_difference": "How much higher r is for the first model than for the other",
    "p_adjusted": "The p value, corrected for the number of tests",
    "weight": "What one unit of the feature adds to the prediction",
    "weight_per_sd": "What one SD of it adds",
    **dict.fromkeys(
        ("pattern", "pattern_r"), "How the feature goes with the prediction. Read these, and not the weights"
    ),
    **dict.fromkeys(("cv_share", "outer_share"), "The share of the folds, and of the outer folds, that chose it"),
    "observed": "The outcome",
    "adjusted": "The outcome less the confounds",
    "out_of_sample": "The prediction of a model that had not seen this person, in the first split",
    "out_of_sample_scaled": "That prediction, standardised as in its training set. r is taken from these",
    "outer_fold": "The fold in which the person was then held out",
    "out_of_sample_mean": "The prediction, averaged over the splits",
    "in_sample": "The prediction of the final model, which has seen everyone",
}
