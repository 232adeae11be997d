"""Models that users bring: their files, and the inputs that they are fed.

The file     hub (fetch it), intake and formats (accept or refuse it), materialize (fill it)
The graph    signature (inputs and outputs), graph (one flat list of nodes), shapes (inference),
             folding (its small values), exactness (how closely runtimes can agree on it)
Shapes       inputs.Maker takes the user's sizes (given), guesses the rest (sizes), and lets
             the graph overrule those guesses (joins, settling)
Values       filling.Filler takes the user's values (given), derives those that steer the work
             (roles, steering), counts a decoder's tokens (decoder), and draws the rest (drawing)

workloads/reference.py tries these inputs on a reference runtime, and stores the first that run.
"""
