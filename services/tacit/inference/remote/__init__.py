"""What every remote provider shares: limits, retries, secrets, and the check for truncated prompts."""
