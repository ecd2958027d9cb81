-- The rows that one action wrote share a unit. A row that was copied from another store has none.
ALTER TABLE changes ADD COLUMN unit TEXT;
-- The unit of the undo that reversed this row, or that wrote it.
ALTER TABLE changes ADD COLUMN undo TEXT;

-- 1.0.0 logged no units, but each of its actions wrote its rows in a fixed order:
--   update, approve   add or approval, unpins, supersessions, automatic links
--   forget, restore   unpin, old versions, the latest version
--   retag             retag, unpin
--   supersede         unpin, supersession, the links that it copied
WITH kinds AS (
    SELECT seq, at, client_id, subject_id, CASE
        WHEN action = 'add' AND detail LIKE '%"supersedes"%' THEN 'version'
        WHEN action = 'pin' AND detail LIKE '%false%' THEN 'unpin'
        WHEN action = 'link' AND detail LIKE '%"automatic":true%' THEN 'automatic'
        WHEN action <> 'status' THEN action
        WHEN detail LIKE '%"before":"pending","after":"active"%' THEN 'version'
        WHEN detail LIKE '%"by"%' THEN 'supersession'
        WHEN detail LIKE '%"superseded"%' AND detail LIKE '%"trashed"%' THEN 'old'
        ELSE 'status' END AS kind
    FROM changes
), pairs AS (
    SELECT seq, at, kind, lag(kind) OVER log AS previous, at - lag(at) OVER log AS gap,
        client_id = lag(client_id) OVER log AS same_client, subject_id = lag(subject_id) OVER log AS same_subject
    FROM kinds WINDOW log AS (ORDER BY seq)
), starts AS (
    SELECT seq, CASE WHEN same_client AND (
        kind = 'automatic'
        OR previous = 'old' AND kind IN ('old', 'status')
        OR gap < 1000000 AND (
            previous = 'unpin' AND (kind IN ('old', 'supersession') OR kind = 'status' AND same_subject)
            OR previous = 'version' AND kind IN ('unpin', 'supersession')
            OR previous = 'retag' AND kind = 'unpin' AND same_subject
        )
        OR gap < 1000 AND (
            previous = kind AND kind IN ('unpin', 'supersession')
            OR previous IN ('supersession', 'automatic', 'link') AND kind = 'link'
        )
    ) THEN NULL ELSE seq END AS start
    FROM pairs
), units AS (
    SELECT seq, max(start) OVER (ORDER BY seq) AS start FROM starts
)
-- The time is added because the log's numbers alone would tell of other users.
UPDATE changes SET unit = CAST(head.seq + head.at AS VARCHAR)
FROM units JOIN changes head ON head.seq = units.start WHERE units.seq = changes.seq;

CREATE INDEX changes_by_unit ON changes (unit);
