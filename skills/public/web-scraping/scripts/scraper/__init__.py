"""Gets pages, and takes rows of data out of them."""
