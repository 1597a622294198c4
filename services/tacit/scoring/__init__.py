"""The scoring service: answers, statistics, reports and metrics."""
