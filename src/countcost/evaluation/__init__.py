"""Cross-fitting, intervals, the verdict and diagnostics: plain results out."""
