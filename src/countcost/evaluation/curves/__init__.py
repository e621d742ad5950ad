"""The data behind the charts and the what-if panel."""
