"""The comparison of training methods on a raw table."""
