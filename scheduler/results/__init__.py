"""What is done with finished jobs: comparisons, predictions and exports."""
