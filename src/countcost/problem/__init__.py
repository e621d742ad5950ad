"""What is asked, of which rows: options, column roles, splits and the engine protocol."""
