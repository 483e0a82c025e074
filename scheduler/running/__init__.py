"""The processes of `sb run`, and what they tell each other."""
