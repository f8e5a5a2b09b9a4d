"""What users write in a job's spec, and the errors that say what is wrong with it."""
