"""What a user's words refer to: models, files and Hub ids."""
