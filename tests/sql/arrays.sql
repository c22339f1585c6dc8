-- Pairs of arrays of up to 8 numbers, with repeats and NULLs. Every tenth row has some hundreds.
CREATE TABLE numbers AS
SELECT int(id) id, if(id % 13 = 5, NULL, pmod(hash(id), 6)) n,
  if(id % 17 = 3, NULL, transform(slice(sequence(1, 400), 1, int(if(id % 10 = 9, id + 40, id % 9))),
    i -> nullif(pmod(hash(id, i), if(id % 10 = 9, 90, 7)), if(id % 3 = 0, 6, -1)))) a,
  if(id % 19 = 4, NULL, transform(slice(sequence(1, 400), 1, int(if(id % 20 = 9, 70, id % 5))),
    i -> nullif(pmod(hash(i, id), if(id % 20 = 9, 90, 7)), if(id % 4 = 0, 6, -1)))) b
FROM range(200);

-- The same with elements of each kind.
CREATE TABLE kinds AS
SELECT id, n,
  named_struct('a', a, 'b', b, 'v', n) ints,
  CAST(named_struct('a', a, 'b', b, 'v', n) AS STRUCT<a: ARRAY<TINYINT>, b: ARRAY<TINYINT>, v: TINYINT>) bytes,
  CAST(named_struct('a', a, 'b', b, 'v', n) AS STRUCT<a: ARRAY<BOOLEAN>, b: ARRAY<BOOLEAN>, v: BOOLEAN>) flags,
  CAST(named_struct('a', a, 'b', b, 'v', n)
    AS STRUCT<a: ARRAY<DECIMAL(30, 2)>, b: ARRAY<DECIMAL(30, 2)>, v: DECIMAL(30, 2)>) decimals,
  named_struct('a', transform(a, x -> if(x = 2, double('NaN'), x - 3.0D)),
    'b', transform(b, x -> if(x = 2, double('NaN'), x - 3.0D)), 'v', if(n = 2, double('NaN'), n - 3.0D)) doubles,
  named_struct('a', transform(a, x -> timestamp_seconds(x - 3)), 'b', transform(b, x -> timestamp_seconds(x - 3)),
    'v', timestamp_seconds(n - 3)) times,
  named_struct('a', transform(a, x -> repeat(chr(120 + 2 * x), x % 4)),
    'b', transform(b, x -> repeat(chr(120 + 2 * x), x % 4)), 'v', repeat(chr(120 + 2 * n), n % 4)) strings,
  named_struct('a', transform(a, x -> if(x = 1, NULL, named_struct('p', x % 2, 'q', string(nullif(x, 4))))),
    'b', transform(b, x -> if(x = 1, NULL, named_struct('p', x % 2, 'q', string(nullif(x, 4))))),
    'v', if(n = 1, NULL, named_struct('p', n % 2, 'q', string(nullif(n, 4))))) structs,
  named_struct('a', transform(a, x -> array_repeat(nullif(float(x % 3), 2), x % 4)),
    'b', transform(b, x -> array_repeat(nullif(float(x % 3), 2), x % 4)),
    'v', array_repeat(nullif(float(n % 3), 2), n % 4)) arrays
FROM numbers;

-- each: ints ; bytes ; flags ; decimals ; doubles ; times ; strings ; structs ; arrays
SELECT id, sort_array(a), sort_array(a, false), array_sort(a), reverse(a), array_min(a), array_max(a),
  array_position(a, v), array_remove(a, v), array_distinct(a), array_union(a, b), array_intersect(a, b),
  array_except(a, b), arrays_overlap(a, b), concat(a, b, a), slice(a, 2, 3), slice(a, -3, n), slice(a, n + 1, 2147483647),
  array_append(a, v), array_prepend(a, v), array_insert(a, n + 1, v), array_insert(b, -1 - n, v), array_repeat(v, n - 1),
  flatten(array(a, b)), arrays_zip(a, b), arrays_zip(a, a), if(id % 2 = 0, array_distinct(a), sort_array(b))
FROM (SELECT id, n, $each.* FROM kinds);

-- Constants, also long ones and NULL.
SELECT id, array_position(array(3, NULL, 1, 3), n), array_position(sequence(100, 0), n), array_position(a, 2),
  array_remove(array(1, 2, NULL, 1), n), array_union(array(1, NULL), a), array_union(a, array()),
  array_intersect(a, sequence(3, 60)), array_intersect(sequence(3, 60), a), array_except(a, array(1, NULL)),
  array_except(array(NULL, 2, 2, 9), a), arrays_overlap(sequence(5, 60), a), arrays_overlap(a, array(80, NULL)),
  arrays_overlap(a, array()), concat(array(0), a, array()), concat(a, CAST(NULL AS ARRAY<INT>)), slice(array(1, 2, 3), n + 1, 2),
  array_append(a, CAST(NULL AS INT)), array_append(array(1), n), array_insert(array(1, 2), n + 1, 9),
  array_insert(a, CAST(NULL AS INT), 9), array_repeat('text', n), array_repeat(NULL, n), array_repeat(id, 2),
  arrays_zip(a, array('x', 'y'), array(map(1, id))), array_insert(array(map(1, id)), 3, map(2, n)),
  array_distinct(array_repeat(NULL, n)), sort_array(array_repeat(NULL, n)), array_max(array_repeat(NULL, n)),
  concat(array_repeat(NULL, n), array(NULL)), arrays_zip(array_repeat(NULL, n), b),
  flatten(array(array(a), array(b, NULL))), flatten(array_repeat(b, n)), reverse(array(map(1, a), map(2, b)))
FROM numbers;

-- set: spark.sql.legacy.negativeIndexInArrayInsert=true
SELECT id, array_insert(b, -1 - n, id), array_append(b, id), array_prepend(b, id) FROM numbers;

-- fails: always
-- each: slice(a, n, 1) ; slice(a, 1, n - 1) ; array_insert(a, n, 1) ; array_insert(a, 2147483647, n) ; array_repeat(n, 2147483647)
SELECT $each FROM numbers;

-- A guard, or a NULL, keeps a row from failing.
SELECT id, if(n > 0, slice(a, n, 1), b), if(n > 0, array_insert(a, n, 1), b), slice(if(n = 0, NULL, a), n, 1)
FROM numbers;

SELECT id, array_sort(array(hash(id) & 7, hash(id) & 3, 3)),
  array_sort(array(hash(id) & 7, hash(id) & 3, 3), (x, y) -> CASE WHEN x < y THEN 1 WHEN x > y THEN -1 ELSE 0 END),
  array_sort(a, (x, y) -> CASE WHEN x <=> y THEN 0 WHEN x IS NULL THEN -1 WHEN y IS NULL THEN 1 WHEN y < x THEN -5 ELSE 5 END)
FROM numbers;

-- These are no order, or not one of whole elements.
-- defers
-- each: if(x < y, -1, if(x > y, 1, 0)) ; coalesce(x % 3, 0) - coalesce(y % 3, 0)
SELECT id, array_sort(a, (x, y) -> $each) FROM numbers WHERE size(a) < 9;

CREATE TABLE zeros AS
SELECT id, CAST(a AS ARRAY<DOUBLE>) a, CAST(b AS ARRAY<DOUBLE>) b, CAST(a AS ARRAY<FLOAT>) f FROM VALUES
  (1, array('0.0', '-0.0', 'NaN', '0.0', NULL, '-0.0', '-1'), array('-0.0')),
  (2, array('-0.0', '0.0'), array('0.0', 'NaN')),
  (3, array('0.0', 'Infinity', 'NaN', 'NaN'), array('-0.0', 'NaN')),
  (4, array('1', '0.0'), array('0.0')) v(id, a, b);

-- Equal items keep their order, and the first is chosen.
SELECT id, sort_array(a), sort_array(a, false), array_sort(a), sort_array(f), array_min(a), array_max(a), array_max(f),
  array_position(a, b[0]), array_remove(a, b[0]), sort_array(arrays_zip(a)), sort_array(arrays_zip(a), false),
  array_max(array(slice(a, 1, 1), slice(a, 2, 1))), array_position(array(slice(a, 1, 1)), slice(b, 1, 1))
FROM zeros;

-- Spark's lines differ on -0.0 in a set.
-- spark: 3.5
-- defers
SELECT id, array_distinct(a), array_distinct(f), array_union(a, b), array_intersect(a, b), array_except(a, b),
  arrays_overlap(a, b), array_distinct(arrays_zip(a)), arrays_overlap(array(slice(a, 1, 1)), array(b))
FROM zeros;

-- spark: 4
-- defers
SELECT id, array_distinct(a), array_distinct(f), array_union(a, b), array_intersect(a, b), array_except(a, b),
  arrays_overlap(a, b), array_distinct(arrays_zip(a)), arrays_overlap(array(slice(a, 1, 1)), array(b))
FROM zeros;

-- Floats that cannot be NULL are sorted as Java sorts them.
-- defers
SELECT id, sort_array(array(coalesce(a[0], 1D), coalesce(a[1], 1D))) FROM zeros;

SELECT id, array_join(a, ','), array_join(a, '', '?'), array_join(a, v), array_join(a, v, 'none'),
  array_join(array('x', NULL, 'y'), v), concat_ws('-', a), concat_ws(v, a, 'x', v, b, NULL, array('y', NULL)),
  concat_ws('-', v, NULL), concat_ws(NULL, a)
FROM (SELECT id, strings.* FROM kinds);

SELECT id, sequence(n, id % 7), sequence(id, n, -1 - n * 20), sequence(n, n, 0), sequence(n, n, -3),
  sequence(tinyint(n - 128), 127Y, 100Y), sequence(smallint(n), 2S), sequence(9223372036854775800L + n, 9223372036854775807L),
  sequence(-2147483648, 2147483647 - n, 2147483647), sequence(1, 2, nullif(n, 0))
FROM numbers WHERE id >= 6;

-- fails: always
-- each: sequence(1, 5, n) ; sequence(5, 1, n + 1) ; sequence(n, 9000000000L) ; sequence(-9223372036854775807L, 9223372036854775807L - n)
SELECT $each FROM numbers;

CREATE TABLE periods AS
SELECT id, date(first) first_day, date(last) last_day, timestamp(first) first, timestamp(last) last FROM VALUES
  (1, '2024-01-31 10:30:00', '2024-12-31 10:30:00'), (2, '2024-03-08 10:30:00', '2024-03-14 02:00:00'),
  (3, '2024-11-01 08:30:00', '2024-11-06 09:30:00'), (4, '2020-02-29 00:00:00', '2020-02-29 00:00:00'),
  (5, '2018-10-04 03:00:00', '2019-03-04 03:00:00'), (6, '1969-11-30 23:59:59.999999', '1970-02-01 00:00:00'),
  (7, NULL, '2024-01-01 00:00:00') v(id, first, last);

-- set: spark.sql.session.timeZone=$each
-- each: UTC ; America/Los_Angeles ; America/Sao_Paulo
SELECT id, sequence(first_day, last_day), sequence(last_day, first_day), sequence(first_day, last_day, INTERVAL 7 DAY),
  sequence(first_day, last_day, INTERVAL 1 MONTH), sequence(last_day, first_day, INTERVAL -2 MONTH),
  sequence(first_day, last_day, INTERVAL 36 HOUR), sequence(last_day, first_day, INTERVAL -36 HOUR),
  sequence(first, last), sequence(last, first), sequence(first, last, INTERVAL 7 HOUR),
  sequence(first, last, INTERVAL 1 DAY), sequence(first, last, INTERVAL 25 HOUR), sequence(last, first, INTERVAL -49 HOUR),
  sequence(first, last, INTERVAL 1 MONTH), sequence(last, first, INTERVAL -1 MONTH),
  sequence(CAST(first AS TIMESTAMP_NTZ), CAST(last AS TIMESTAMP_NTZ)),
  sequence(CAST(first AS TIMESTAMP_NTZ), CAST(last AS TIMESTAMP_NTZ), INTERVAL 1 MONTH)
FROM periods;

-- fails: always
-- each: first_day, last_day, INTERVAL 1 HOUR ; first_day, last_day, INTERVAL 0 MONTH ; last, first, INTERVAL 1 MONTH ; first, last, INTERVAL 0 DAY
SELECT sequence($each) FROM periods;

-- Elements that hold nothing, and intervals.
-- each: struct() ; array(NULL) ; struct(NULL, n) ; array(struct()) ; if(n > 2, INTERVAL 1 YEAR, INTERVAL 2 MONTH) ; binary(string(n))
SELECT id, hash(sort_array(xs), array_distinct(xs), array_max(xs), array_except(xs, slice(xs, 3, 1)), concat(xs, xs),
  array_insert(xs, 9, get(xs, 0)), arrays_zip(xs, b)), array_position(xs, get(xs, 0))
FROM (SELECT *, array_repeat(if(n = 2, NULL, $each), id % 4) xs FROM numbers) WHERE id < 30;
