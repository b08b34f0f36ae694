"""The ledger's decisions: which items of a report the reader already has.

`outline` and `sentences` split a report, `words` and `claims` read each item, `matching` says whether two
items say the same, `items` finds what each restates, `states` says whether an old item has become news
again, and `sieve` puts these together.
"""
