"""The ledger's decisions: which items of a report the reader already has.

`outline` splits a report, `words` and `claims` read each item, `matching` says whether two items say the
same, `states` whether an old item has become news again, and `sieve` puts these together.
"""
