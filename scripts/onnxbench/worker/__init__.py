"""What every benchmark's worker shares: the sample, the timing loop, memory and the checks.

It names no library, and imports little before a cold start's first stamp.
"""
