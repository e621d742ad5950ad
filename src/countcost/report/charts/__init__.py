"""Charts. `catalogue` says which apply, and is the only module here that needs no Matplotlib."""
