"""Pretraining text: from files to masked inputs."""
