"""The steps of an upgrade that SQL cannot take. No other room knows an old format.

A step runs after the migration of its number, in the same transaction. It writes its own SQL, since the
store's follows today's tables. Like a migration, it must keep its effect once it is released.
"""

from veille.settings import Home
from veille.store.database import Database


def upgrade(home: Home, db: Database, version: int) -> None:
    if version == 19:
        from veille.upgrades import finding_fields, format_8, source_ids

        finding_fields.fill(db)
        format_8.find_carried_edits(db, home.last_resort_settings())
        format_8.give_ledger_headings(db)
        source_ids.seed(db)
    elif version == 21:
        from veille.upgrades import feed_covers

        feed_covers.measure(db)
