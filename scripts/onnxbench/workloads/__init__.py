"""Models, their inputs and their reference outputs. Rules run this; planning only inspects."""
