"""The parts of creating and editing an object in a browser."""
