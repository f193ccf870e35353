"""Settings that users declare: checking them, naming and storing them, and finding the code that they name."""
