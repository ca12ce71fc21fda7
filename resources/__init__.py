"""What an object is and how it is kept."""
