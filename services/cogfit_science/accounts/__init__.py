"""What each task's report says: its result, its main tables, and a methods paragraph."""
