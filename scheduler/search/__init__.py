"""The next trial and the verdict on a report, from the stored trials alone."""
