"""The questions that several benchmarks help to answer."""

FIRST_RESULT = "Which runtime is fastest to a first result?"
LOADER = "Which loader is fastest?"
STEADY = "Which runtime is fastest in steady state?"
MEMORY = "Which library uses the least memory?"
THREADS = "Do more threads help?"
FAILED = "What failed, and why?"
GUESSED = "What was guessed?"
NOISE = "Noise"
WARNINGS = "Warnings"
WEIGHTIEST = (STEADY, FIRST_RESULT, LOADER, MEMORY)
USUAL = (FIRST_RESULT, LOADER, STEADY, MEMORY, THREADS)
REUSED = "Reused samples"
OUTPUTS = "What do the models give?"
