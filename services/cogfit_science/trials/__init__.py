"""From tables to trials: the columns' roles, codings and the selection of rows."""
