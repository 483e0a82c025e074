"""Labelled examples: from files to token ids."""
