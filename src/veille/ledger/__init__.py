"""The ledger's decisions: which items of a report the reader already has.

`outline` and `items` split a report. `rules` drops what is certainly a repeat, by its `wording`.
`candidates` finds the earlier items most like the rest, and `question` puts those to a model.
`sieve` joins these steps, and `layout` writes what is left.
"""
