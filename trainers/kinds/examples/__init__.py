"""What is done with the examples of a task of any kind: describing, splitting and analysing them."""
