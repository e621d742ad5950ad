"""Small files that hold a matrix, of costs or of counts."""
