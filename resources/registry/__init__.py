"""The one write path: strategies, and a module per verb."""
