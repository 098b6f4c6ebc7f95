"""Files to typed columns, and columns to the integer words of an input port."""
