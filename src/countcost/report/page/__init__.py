"""One HTML page for the person who decides, and the short form that notebooks show."""
