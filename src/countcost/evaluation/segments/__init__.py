"""A policy's figures in each segment, and the differences between them that are beyond noise."""
