CREATE TABLE mixed AS
SELECT n, n > 0 b, CAST(n AS TINYINT) t, n * 5000000000 l, CAST(d AS DOUBLE) d, CAST(d AS FLOAT) f, s,
  CAST(n / 7 AS DECIMAL(12,3)) narrow, CAST(w AS DECIMAL(38,2)) wide, date_add(DATE'2000-01-01', n) day,
  timestamp_seconds(n) time, array(n, NULL, 2) xs, map('k', s) m, if(n = 1, NULL, named_struct('s', s, 'xs', array(d))) r
FROM VALUES
  (0, '-0.0', '', '0'), (1, 'NaN', 'abcdé', '1.28'), (-128, '1.5', repeat('long text', 9), '-1.28'),
  (127, '0', 'abcd', '-1e35'), (NULL, NULL, NULL, NULL) v(n, d, s, w);

-- ansi: on
-- each: hash ; xxhash64
-- set: spark.sql.legacy.allowHashOnMapType=true
SELECT n, $each(n), $each(b), $each(t), $each(l), $each(d), $each(f), $each(s), $each(narrow), $each(wide),
  $each(day), $each(time), $each(xs), $each(m), $each(r), $each(n, 'constant', NULL, s)
FROM mixed;
