"""Decision rules: their fitting, calibration, allocation of capacity, and the policy file."""
