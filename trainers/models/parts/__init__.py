"""What the encoder is built of."""
