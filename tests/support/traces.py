"""Which of a store's files still hold a word."""

from gateway.db.database import Engine


def holding(word, folder):
    return [path for path in folder.rglob("*") if path.is_file() and word.encode() in path.read_bytes()]


def files_holding(word, services):
    db = services.core.db
    if db.engine is Engine.SQLITE:
        return holding(word, services.core.home.path)
    db.run("CHECKPOINT")
    with db.read() as tx:
        return tx.column(
            "SELECT relname FROM pg_class WHERE relkind IN ('r', 'i', 't') AND pg_relation_size(oid) > 0"
            " AND position(convert_to(?, 'UTF8') IN pg_read_binary_file(pg_relation_filepath(oid))) > 0",
            [word],
        )
