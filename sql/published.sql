-- IDs with the time and fields that their publishers state, each under its
-- GitHub repository and file.  A NULL field is one that they do not state.
SELECT id,
       abs(extract(epoch FROM generated_at) * 1000 - unix_ms) <= tolerance_ms AS time_ok,
       (datacenter IS NULL OR datacenter = datacenter_id)
           AND (worker IS NULL OR worker = worker_id)
           AND (number IS NULL OR number = sequence) AS fields_ok,
       snowflake_compose(generated_at, datacenter_id, worker_id, sequence, layout) = id AS composes
FROM (VALUES
    -- xdevplatform/docs x-api/enterprise-gnip-2.0/fundamentals/decahose-api.mdx
    ('twitter', 774146932365070336, 1473405986000, 999, NULL, NULL, NULL),
    -- xdevplatform/docs x-api/fundamentals/data-dictionary.mdx
    ('twitter', 1212092628029698048, 1577820376000, 999, NULL, NULL, NULL),
    -- xdevplatform/docs x-api/fundamentals/data-dictionary.mdx
    ('twitter', 1578900353814519810, 1665274153000, 999, NULL, NULL, NULL),
    -- ramsey/identifier tests/unit/Snowflake/Internal/TimeTest.php
    ('twitter', 1541815603606036480, 1656432460105, 0, NULL, NULL, NULL),
    -- discord/discord-api-docs images/snowflake-to-datetime.svg
    ('discord', 175928847299117063, 1462015105796, 0, 1, 0, 7),
    -- discord/discord-api-docs developers/interactions/application-commands.mdx
    ('discord', 867793854505943041, 1626968577744, 0, NULL, NULL, NULL),
    -- discord/discord-api-docs developers/events/webhook-events.mdx
    ('discord', 1407771600643686503, 1755709304725, 0, NULL, NULL, NULL),
    -- mastodon/documentation content/en/methods/statuses.md
    ('mastodon', 99734435964706331, 1521826720700, 100, NULL, NULL, NULL),
    -- mastodon/documentation content/en/entities/Quote.md
    ('mastodon', 103270115826048975, 1575776913901, 100, NULL, NULL, NULL),
    -- mastodon/documentation content/en/methods/grouped_notifications.md
    ('mastodon', 113010503322889311, 1724403432057, 100, NULL, NULL, NULL),
    -- subzeroid/instagrapi docs/usage-guide/media.md
    ('instagram', 1787135824035452364, 1527263213000, 999, NULL, NULL, NULL),
    -- subzeroid/instagrapi docs/usage-guide/media.md
    ('instagram', 2573347427873726764, 1620986940000, 999, NULL, NULL, NULL),
    -- titpetric/sonyflake README.md
    ('sonyflake', 133591991580950539, 1489156632030, 0, NULL, 11, 5),
    -- baidu/uid-generator README.md
    ('time:29 worker:21 sequence:13 epoch=1474300800000 unit=1000ms', 180363646902239241, 1484799346000, 0, NULL, 4, 9),
    -- SimonAlong/Butterfly butterfly-sample/src/main/java/com/simonalong/buffterfly/sample/DbPressIdGeneratorTest.java
    ('butterfly', 25882781863124992, 1588471736075, 0, NULL, 0, 1),
    -- SimonAlong/Butterfly butterfly-sample/src/main/java/com/simonalong/buffterfly/sample/DistributeDubboPressIdGeneratorTest.java
    ('butterfly', 25953083984969730, 1588488497407, 0, NULL, 2, 0),
    -- pgEdge/snowflake docs/snowflake_functions.md
    ('time:41 sequence:12 worker:10 epoch=1672531200000 unit=1ms', 136169504773242881, 1704996539845, 0, NULL, 1, 0),
    -- pgEdge/snowflake docs/converting.md
    ('time:41 sequence:12 worker:10 epoch=1672531200000 unit=1ms', 135824609030176769, 1704914310292, 0, NULL, 1, 0),
    -- f4b6a3/tsid-creator README.md
    ('tsid', 38390726480144748, 1586989862458, 0, NULL, NULL, NULL)
) v (layout, id, unix_ms, tolerance_ms, datacenter, worker, number),
    snowflake_parse(id, layout);

-- Text forms from the tests of f4b6a3/tsid-creator.
SELECT encoded, snowflake_to_text(id, format) = encoded AS writes,
       snowflake_from_text(encoded, format) = id AS reads
FROM (VALUES
    ('base32', 10, '000000000000A'),
    ('base32', -1, 'FZZZZZZZZZZZZ'),
    ('base62', 0, '00000000000'),
    ('base62', -1, 'LygHa16AHYF'),
    ('base62', 2392532113823103012, '2qjozYFz4T6')
) v (format, id, encoded);
