"""The metrics, and the confusions and rankings that they are read off: arrays in, numbers out."""
