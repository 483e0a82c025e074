"""A small encoder that is made from a larger one: first in closed form, and then by training."""
