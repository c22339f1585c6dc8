CREATE TABLE lists AS
SELECT * FROM VALUES
  (1, 2, 'a', array(4, 0, NULL, 8), array('x', NULL, 'yy'), array(array(1, 2), NULL, array()), map('a', 1, 'b', NULL),
    map('b', 1.5, 'c', 2.5), array(named_struct('p', 1, 'q', 'u'), NULL, named_struct('p', NULL, 'q', 'v'))),
  (2, 0, 'b', array(), array(), array(), map(), map('z', NULL), array()),
  (3, NULL, NULL, array(2, 4), array('a'), array(array(NULL, 5)), map('c', 3, 'a', 0), map('a', 0.5, 'c', -1.0),
    array(named_struct('p', 2, 'q', NULL))),
  (4, -1, '', NULL, NULL, NULL, NULL, map('a', 1.0), NULL),
  (5, 7, 'yy', array(NULL, 4, 0), array('yy', 'a', 'b', 'c'), array(array(7), array(8, 9)), map('yy', 7), NULL, array(NULL)),
  (6, 1, 'x', array(4, 2147483647, 1), array(NULL), array(NULL), map('', -1), map(), array()) v(id, n, s, xs, ts, xss, m, other, rs);

SELECT id, transform(xs, x -> x), transform(xs, x -> x - id), transform(xs, (x, i) -> i * n), transform(xs, x -> 1),
  transform(xs, x -> NULL), transform(xs, x -> s), transform(xs, x -> xs), transform(xs, x -> m), transform(ts, t -> t || s),
  transform(ts, t -> if(t = s, 'same', 'other')), transform(rs, r -> r.q), transform(rs, r -> struct(r, id)),
  transform(xs, x -> x * 1234567890123.45), transform(array(1, 2), x -> x + n), transform(array(NULL, NULL), x -> x),
  transform(array('p', 'q'), t -> t || s),
  filter(xs, x -> x > n), filter(xs, (x, i) -> i % 2 = 1), filter(ts, t -> t <> s), filter(rs, r -> r.p > 0),
  filter(xs, x -> true), filter(xs, x -> NULL), filter(array(1, 2, 3), x -> x > n), filter(xss, x -> size(x) > 1),
  zip_with(xs, ts, (x, t) -> concat(t, x, s)), zip_with(rs, xss, (r, x) -> struct(r, x)), zip_with(array(1), xs, (a, b) -> b - a)
FROM lists;

SELECT id, exists(xs, x -> x > 4), exists(xs, x -> x IS NULL), exists(xs, x -> x = n), exists(ts, t -> t LIKE 'y%'),
  exists(array(1, 2, NULL), x -> x = n), exists(xs, x -> NULL), forall(xs, x -> x > 0), forall(xs, x -> x < 9),
  forall(rs, r -> r.q IS NOT NULL), forall(ts, t -> t <> s), forall(array(1, 2), x -> x > n)
FROM lists;

-- set: spark.sql.legacy.followThreeValuedLogicInArrayExists=false
SELECT id, exists(xs, x -> x > 4) FROM lists;

SELECT id, aggregate(xs, 0L, (a, x) -> a + x), aggregate(xs, bigint(n), (a, x) -> coalesce(x, n) + a, a -> a * id),
  aggregate(xs, 1D, (a, x) -> a * x), aggregate(xs, 0.5F, (a, x) -> a + float(x)), reduce(xs, 0, (a, x) -> greatest(a, x)),
  aggregate(xs, 0, (a, x) -> try_add(a, x)), aggregate(ts, s, (a, t) -> concat_ws('-', a, t), a -> length(a)),
  aggregate(xs, CAST(0 AS DECIMAL(30, 2)), (a, x) -> CAST(a + coalesce(x, 0.25) AS DECIMAL(30, 2))),
  aggregate(xs, named_struct('c', 0, 't', 0L), (a, x) -> named_struct('c', a.c + 1, 't', a.t + x), a -> try_divide(a.t, a.c)),
  aggregate(xss, xs, (a, x) -> if(size(x) > size(a), x, a)), aggregate(array(1, 2, 3), n, (a, x) -> a * 2 - x),
  aggregate(xs, 0, (a, x) -> 5), aggregate(xs, 0L, (a, x) -> a + a + x, a -> s)
FROM lists;

SELECT id, aggregate(xs, named_struct('c', id, 't', bigint(n)), (a, x) -> named_struct('k', a.c + 1, 'u', a.t + x)) FROM lists;

-- Spark declares that no field is NULL, and gives a zero where one is.
-- spark: 4.1
-- defers
SELECT id, aggregate(xs, named_struct('t', 0L), (a, x) -> named_struct('t', a.t + x), a -> array(a)) FROM lists;

SELECT id, map_filter(m, (k, v) -> v > 0), map_filter(m, (k, v) -> k = s), transform_values(m, (k, v) -> concat(k, v, s)),
  transform_values(map(1, 2, 3, 4), (k, v) -> k * n), transform_values(other, (k, v) -> xs),
  map_values(map_zip_with(m, other, (k, a, b) -> struct(k, a, b, n))), map_keys(map_zip_with(other, m, (k, a, b) -> 1)),
  map_zip_with(map('c', 9, 'q', 8), m, (k, a, b) -> coalesce(a, 0) + b),
  map_values(map_zip_with(map(array(id), 1), map(array(1), 2), (k, a, b) -> array(a, b)))
FROM lists;

-- The inner lambdas capture columns and outer parameters, and may hide both.
SELECT id, transform(xs, x -> filter(xs, y -> y < x - n)), transform(xss, x -> transform(x, x -> x + id)),
  transform(xss, (x, i) -> aggregate(x, i, (a, y) -> a + y * n)), exists(xss, x -> forall(x, y -> exists(xs, z -> z = y * 2))),
  aggregate(xss, 0L, (a, x) -> aggregate(x, a, (b, y) -> b + coalesce(y, a))), transform(xs, n -> n - id),
  transform(filter(xs, x -> x < 9), x -> transform_values(m, (k, v) -> v + x))
FROM lists;

SELECT s, sum(aggregate(filter(xs, x -> x < 9), 0, (a, x) -> a + x)), count_if(exists(ts, t -> t = 'a')) FROM lists
WHERE forall(xs, x -> x IS NULL OR x >= n - 7) GROUP BY s;

-- Spark never reaches the elements that would fail.
SELECT id, exists(xs, x -> 8 div x = 2), forall(xs, x -> 8 div x <> 2), transform(xs, x -> if(x = 0, 0, 8 div x)),
  filter(xs, x -> x <> 0 AND 8 div x > 1), transform(filter(xs, x -> x <> 0), x -> 8 div x),
  if(id = 3, transform(xs, x -> 8 div x), NULL), transform(if(id = 3, xs, NULL), x -> 8 div x), transform(xs, x -> 8 div n),
  id IN (2, 3) AND forall(xs, x -> 8 div x > 0), zip_with(if(id = 3, xs, NULL), transform(xs, x -> 8 div x), (a, b) -> b),
  aggregate(if(id = 2, NULL, xs), 8 div n, (a, x) -> a), aggregate(if(id = 2, NULL, xs), n, (a, x) -> a, a -> 8 div a),
  aggregate(filter(xs, x -> id > 1), 0L, (a, x) -> a + 8 div x)
FROM lists;

-- fails: ansi
-- each: transform(xs, x -> 8 div x) ; exists(xs, x -> 8 div x = 1) ; aggregate(xs, 0, (a, x) -> a + x) ; aggregate(xs, 0L, (a, x) -> 8 div x + a) ; aggregate(xs, n, (a, x) -> a, a -> 8 div a) ; map_filter(m, (k, v) -> 1 / v > 0)
SELECT id, $each FROM lists;

-- The first element overflows in the last operation, and the second divides by zero in the first.
-- fails: ansi
SELECT transform(xs, x -> int(8 div x) * 2147483647) FROM lists;

-- defers
SELECT id, transform(ts, t -> soundex(t || s)), exists(ts, t -> soundex(t) = 'Y000'), forall(ts, t -> soundex(t) < s),
  aggregate(ts, 0, (a, t) -> a + levenshtein(t, s)), aggregate(ts, s, (a, t) -> soundex(a || t)),
  exists(xs, x -> if(x = 0, raise_error('unreached'), x = 4)), transform(xss, x -> exists(x, y -> levenshtein(string(y), s) = 1)),
  transform(xss, x -> array_sort(x, (a, b) -> coalesce(b - a + n - n, 0)))
FROM lists;

SELECT id, transform_keys(m, (k, v) -> concat(k, id)), transform_keys(other, (k, v) -> ascii(k)), array_compact(xs),
  array_compact(rs)
FROM lists;

-- fails: always
-- each: n ; id
SELECT transform_keys(m, (k, v) -> $each) FROM lists;

-- defers
-- set: spark.sql.mapKeyDedupPolicy=LAST_WIN
SELECT id, transform_keys(m, (k, v) -> id) FROM lists;

CREATE TABLE long_lists AS
SELECT id, transform(sequence(1, if(id = 7, 40000, 300 + int(id))), i -> if(id = 9 AND i = 200, NULL, hash(id, i) % 1000)) xs
FROM range(100);

SELECT id, aggregate(xs, 0D, (a, x) -> a + x / 7), aggregate(zip_with(xs, xs, (x, y) -> x * y), 0L, (a, x) -> a + x),
  hash(transform(xs, (x, i) -> x + xs[size(xs) - 1 - i])), hash(filter(xs, (x, i) -> x > i % 1000)), exists(xs, x -> x = 999),
  forall(xs, x -> x > -998), if(id % 2 = 1, hash(transform(xs, x -> x + id)), 0),
  if(id <> 7, aggregate(xs, 0, (a, x) -> (a * 31 + x) % 1009), 0)
FROM long_lists;

-- Spark takes a row that would go through many steps alone.
-- defers
-- each: aggregate(xs, id, (a, x) -> (a * 31 + x + id) % 1009, a -> -a) ; exists(xs, x -> find_in_set(string(x), string(id)) = 4)
SELECT id, $each FROM long_lists;
