"""What reflection reads natively."""
