"""From a job's spec to the workload of each of its trials."""
