"""Tables and summaries, made from stored results alone."""
