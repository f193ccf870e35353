"""Table readers, encoders and the dataset catalogue."""
