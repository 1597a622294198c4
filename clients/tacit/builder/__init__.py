"""The four-stage pipeline that makes new benchmarks, with a person in the loop."""
