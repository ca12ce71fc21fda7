"""What the two webhook plugins share: which webhooks a write is for, and the call with one."""
