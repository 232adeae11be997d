"""Decide what a model is fed.

Shapes   `maker.Maker` takes the user's sizes (given), guesses the rest (sizes), and lets the graph
         overrule those guesses (joined_sizes).
Values   `filling.Filler` takes the user's values (given), derives those that steer the work (roles,
         steering), counts a decoder's tokens (decoder), and draws the rest (drawing): indices and
         boxes inside what they point into (places), and data where it is defined (domains).
Datasets `datasets.requests` reads many real requests, which workloads/dataset.py stores.

workloads/reference.py tries these inputs on a reference runtime, and stores the first that run.
benchmarks/kernels/operands.py applies the same rules to a model of one operator.
"""
