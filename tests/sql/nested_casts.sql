CREATE TABLE parts AS
SELECT * FROM VALUES
  (1, array(1, NULL, 300), array('1', ' 2 ', NULL), map(1, 1.5D, 2, NULL),
    named_struct('n', 1, 's', '2024-03-10 02:30:00', 'inner', array(named_struct('d', 0.00000001BD, 'f', true), NULL))),
  (2, array(), array('x', '1.5', '99999999999'), map(), named_struct('n', NULL, 's', NULL, 'inner', NULL)),
  (3, NULL, NULL, NULL, NULL),
  (4, array(NULL), array(), map(-3, 1e10D),
    named_struct('n', 70000, 's', '1999-12-31', 'inner', array(named_struct('d', -12.5BD, 'f', NULL)))),
  (5, array(-7, 0), array('7'), map(0, double('NaN')), named_struct('n', 0, 's', '2000-01-01', 'inner', array()))
  v(id, ns, ss, m, r);

-- set: spark.sql.session.timeZone=America/Los_Angeles
SELECT id, CAST(ns AS ARRAY<BIGINT>), CAST(ns AS ARRAY<STRING>), CAST(ns AS ARRAY<DECIMAL(30, 2)>),
  CAST(ns AS ARRAY<DOUBLE>), CAST(ns AS ARRAY<BOOLEAN>), CAST(array(ns, NULL) AS ARRAY<ARRAY<FLOAT>>),
  CAST(array(ns, NULL) AS ARRAY<STRING>), CAST(array_repeat(NULL, id) AS ARRAY<DATE>),
  CAST(m AS MAP<BIGINT, FLOAT>), CAST(m AS MAP<STRING, STRING>),
  CAST(r AS STRUCT<a: DOUBLE, b: TIMESTAMP, c: ARRAY<STRUCT<x: STRING, y: INT>>>),
  CAST(r AS STRUCT<a: STRING, b: TIMESTAMP_NTZ, c: STRING>), CAST(r AS STRUCT<a: INT, b: BINARY, c: ARRAY<STRING>>),
  CAST(struct(timestamp(r.s), to_timestamp_ntz(r.s), date(r.s)) AS STRUCT<a: DATE, b: TIMESTAMP, c: TIMESTAMP_NTZ>),
  TRY_CAST(ns AS ARRAY<TINYINT>), TRY_CAST(ss AS ARRAY<INT>), TRY_CAST(ss AS ARRAY<DECIMAL(3, 1)>),
  TRY_CAST(m AS MAP<INT, INT>), TRY_CAST(r AS STRUCT<a: SMALLINT, b: INT, c: ARRAY<STRUCT<x: DECIMAL(1, 0), y: STRING>>>),
  if(id > 2, CAST(ss AS ARRAY<INT>), NULL), CAST(if(id = 2, NULL, ss) AS ARRAY<INT>),
  CAST(if(id = 4, NULL, struct(r.n)) AS STRUCT<n: SMALLINT>), concat(ns, array(1.5D)), coalesce(ns, array(1L))
FROM parts;

-- set: spark.sql.session.timeZone=Asia/Kolkata
SELECT id, string(ns), string(ss), string(m), string(r), string(array(m, NULL)), string(map(r.inner IS NULL, r)),
  string(struct(timestamp(r.s), CAST(r.s AS TIMESTAMP_NTZ), date(r.s), binary(r.s), NULL)),
  string(array(timestamp(r.s))), string(map(id, timestamp(r.s))), TRY_CAST(r AS STRING)
FROM parts;

-- fails: ansi
-- each: ns AS ARRAY<TINYINT> ; ss AS ARRAY<INT> ; m AS MAP<INT, INT> ; struct(r.n, array(ss)) AS STRUCT<a: INT, b: ARRAY<ARRAY<DATE>>>
SELECT id, CAST($each) FROM parts;

-- ansi: on
SELECT id, CAST(map(string(id), ns) AS MAP<INT, ARRAY<BIGINT>>) FROM parts;

-- An element that is too unusual takes its row to Spark.
-- defers
SELECT id, CAST(array(concat(id, if(id = 2, 'd', '')), NULL) AS ARRAY<DOUBLE>) FROM parts;

-- defers
-- set: spark.sql.legacy.castComplexTypesToString.enabled=true
SELECT id, string(ns), string(m), string(r) FROM parts;
