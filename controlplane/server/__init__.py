"""What `serve` does around the API: its folder, credentials, address and processes."""
