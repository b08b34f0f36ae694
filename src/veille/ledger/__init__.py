"""The ledger: what a job has reported, and which items of its next report the reader already has.

`outline` and `items` split a report. `rules` knows an old item by its `wording`, and `evidence` whether
anything new stands behind it. `candidates` finds the earlier items most like the rest, through their
`keys`, and `question` puts what is in doubt to a model.
`sieve` joins these steps, `layout` writes what is left, and `sifting` is the stage that a run calls.
"""
