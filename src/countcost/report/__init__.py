"""Terminal text, charts and the page: draws results and computes none."""
