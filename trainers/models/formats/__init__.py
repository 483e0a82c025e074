"""Models as folders: transformers' formats and sb's own."""
