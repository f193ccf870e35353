"""Getting workers, sharing data with them, and budgeting their memory."""
