"""What the tests share: a real server, a client for it, other programs, and the conformance runner."""
