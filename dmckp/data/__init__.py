"""Tables and what their columns mean: readers, kinds of columns, and the schema that holds them."""
