"""Memory and containers."""
