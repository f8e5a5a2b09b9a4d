"""What is particular to the files that each lab program exports."""
