"""From cells of any library to checked labels and numbers."""
