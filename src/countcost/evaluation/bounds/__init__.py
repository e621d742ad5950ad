"""Cases whose outcomes nothing stands for: the least and the most that each figure can be."""
