"""The Lasso: exact paths for many training sets at once, and the cross-validation built on them."""
