-- Groups of very different sizes, with NULLs in every column. Group 9 has nothing else.
CREATE TABLE facts AS
WITH numbers AS (
  SELECT id, int(IF(id % 97 = 0, 9, log2(1 + pmod(hash(id), 300)))) AS g,
    IF(id % 7 = 3 OR id % 97 = 0, NULL, pmod(hash(id, 1), 61) - 20) AS n
  FROM range(0, 1500, 1, 1))
SELECT id, g, n, n > 5 AS flag, tinyint(n) AS tiny, smallint(n * 300) AS small, n * 1000000007L * n AS big,
  float(n / 8) AS f, n / 3D + id % 5 AS d, IF(id % 5 = 0, NULL, sin(id) * 100) AS e,
  CAST(n / 8 AS DECIMAL(9, 3)) AS money, CAST(n * 1234567890123456.789BD * n * n AS DECIMAL(30, 3)) AS wide,
  repeat('é', abs(n) % 11) || n AS s, CAST(repeat(string(n), abs(n) % 4) AS BINARY) AS bytes,
  date_from_unix_date(n * 100) AS day, timestamp_micros(n * 123456789012L) AS ts,
  make_ym_interval(0, n) AS months, make_dt_interval(0, 0, n, 1.5) AS span,
  IF(n IS NULL, NULL, slice(array(n % 3, NULL, n % 2), 1, abs(n) % 4)) AS xs,
  IF(n IS NULL, NULL, named_struct('a', nullif(n % 4, 1), 'b', array(string(n % 3)), 'c', CAST(n % 2 AS DECIMAL(20, 1)))) AS r,
  IF(n IS NULL, NULL, map(string(n), array(id), 'none', NULL)) AS m
FROM numbers;

CREATE TABLE floats AS
SELECT id, id % 3 AS g, double(x) AS d, float(x) AS f
FROM VALUES (0, '0.0'), (1, 'NaN'), (2, '-Infinity'), (3, '1.5'), (4, 'NaN'), (5, 'Infinity'), (6, NULL), (7, '-0.0'),
  (8, '1e300'), (9, '1.5'), (10, '7'), (11, 'Infinity'), (12, '0.1'), (13, '3e9') v(id, x);

-- each: GROUP BY g ; WHERE id < 0
SELECT collect_list(flag), collect_list(tiny), collect_list(small), collect_list(n), collect_list(big), collect_list(f),
  collect_list(d), collect_list(money), collect_list(wide), collect_list(s), collect_list(bytes), collect_list(day),
  collect_list(ts), hash(collect_list(months)), collect_list(span), collect_list(xs), collect_list(r), collect_list(m),
  array_agg(struct(s, m, NULL)), collect_list(1), collect_list('constant'), collect_list(s) FILTER (WHERE id % 4 = 1)
FROM facts $each;

-- The elements come in the order of Spark's own sets.
-- each: GROUP BY g ; GROUP BY id % 120 ; WHERE id < 0
SELECT collect_set(flag), collect_set(tiny), collect_set(small), collect_set(n), collect_set(big), collect_set(f),
  collect_set(d), collect_set(money), collect_set(wide), collect_set(s), collect_set(bytes), collect_set(day),
  collect_set(ts), collect_set(span), collect_set(xs), collect_set(r), collect_set(id), collect_set(-bigint(id)),
  collect_set(s) FILTER (WHERE id % 4 = 1)
FROM facts $each;

SELECT g, collect_list(d), collect_set(d), collect_set(f), size(collect_set(struct(d))),
  mode(d), approx_count_distinct(d), approx_count_distinct(array(f)), percentile(d, array(0, 0.3, 0.5, 0.8, 1)),
  median(f), percentile_approx(d, array(0.1, 0.5, 0.9)), percentile_approx(f, 0.5), min(array(d)), max(struct(f, id)),
  max_by(id, d), min_by(id, f), max_by(d, array(d)), skewness(d), covar_pop(d, id)
FROM floats GROUP BY g;

-- Spark 3.5 keeps both zeros unless they happen to collide.
-- spark: 4
SELECT collect_set(d), collect_set(f), collect_set(-d), mode(d * 0), size(collect_set(array(d))) FROM floats;

-- The two zeros tie, and Spark's hash table decides.
-- defers
SELECT percentile(d, array(0, 0.5, 1)) FROM floats WHERE d = 0;

SELECT g, size(collect_list(DISTINCT s)), size(collect_set(n)), median(d), approx_count_distinct(id),
  max_by(s, id)
FROM facts GROUP BY g;

SELECT g, size(collect_list(DISTINCT s)), count(DISTINCT n), median(DISTINCT d), bit_xor(DISTINCT big), median(e)
FROM facts WHERE g > 5 AND g < 9 GROUP BY g;

-- spark: 4
-- each: GROUP BY g ; WHERE id < 0
SELECT listagg(s), listagg(s, ', '), string_agg(bytes, x'00ff'), listagg(n, NULL), listagg(s) WITHIN GROUP (ORDER BY s),
  listagg(s, '|') WITHIN GROUP (ORDER BY s DESC), listagg(id, '|') WITHIN GROUP (ORDER BY n),
  listagg(s, '|') WITHIN GROUP (ORDER BY flag DESC NULLS FIRST, e NULLS LAST),
  listagg(id, '|') WITHIN GROUP (ORDER BY xs DESC, r), listagg(s, '') FILTER (WHERE n > 30)
FROM facts $each;

-- spark: 4
SELECT g, listagg(DISTINCT s, ',') WITHIN GROUP (ORDER BY s) FROM facts GROUP BY g;

-- Many values tie, and Spark's hash table decides.
-- each: GROUP BY g ; GROUP BY id % 120 ; WHERE id < 0
SELECT mode(flag), mode(tiny), mode(small), mode(n), mode(big), mode(f), mode(e), mode(money), mode(wide), mode(s),
  mode(day), mode(ts), mode(xs), mode(r), mode(id), mode(s) FILTER (WHERE id % 4 = 1)
FROM facts $each;

-- spark: 4
SELECT g, mode(n, true), mode(e, true), mode() WITHIN GROUP (ORDER BY s DESC), mode() WITHIN GROUP (ORDER BY xs),
  mode() WITHIN GROUP (ORDER BY r DESC), mode(wide, true), mode(flag, true)
FROM facts GROUP BY g;

-- each: GROUP BY g ; WHERE id < 0
SELECT median(tiny), median(small), median(n), median(big), median(f), median(e), median(money), median(wide),
  hash(median(months)), median(span), percentile(e, array(0.99, 0, 0.123456789, 1, 0.5)), percentile(n, 0.3, id % 4),
  percentile(wide, array(0.7), abs(tiny)), percentile(d, 0.5, 3), percentile(d, CAST(array() AS ARRAY<DOUBLE>)),
  percentile_cont(0.15) WITHIN GROUP (ORDER BY e DESC), percentile_cont(0.15) WITHIN GROUP (ORDER BY money),
  percentile_disc(0.15) WITHIN GROUP (ORDER BY e DESC), percentile_disc(0) WITHIN GROUP (ORDER BY n),
  percentile_disc(0.5) WITHIN GROUP (ORDER BY span), median(d) FILTER (WHERE id % 4 = 1)
FROM facts $each;

-- set: spark.sql.legacy.percentileDiscCalculation=true
SELECT g, percentile_disc(0.3) WITHIN GROUP (ORDER BY e), percentile_disc(0.9) WITHIN GROUP (ORDER BY e DESC)
FROM facts GROUP BY g;

-- fails: always
SELECT g, percentile(d, 0.5, n) FROM facts GROUP BY g;

-- A negative frequency does no harm beside a NULL.
SELECT percentile(IF(n < 0, NULL, d), 0.5, n) FROM facts;

-- each: GROUP BY g ; WHERE id < 0
SELECT percentile_approx(tiny, 0.5), percentile_approx(small, 0.5, 7), percentile_approx(n, array(0.9, 0.1, 0.5, 0, 1), 20),
  percentile_approx(big, 0.25, 100), percentile_approx(f, 0.75, 3), approx_percentile(e, array(0.01, 0.5, 0.99), 50),
  percentile_approx(money, array(0.2, 0.8)), percentile_approx(day, 0.5), percentile_approx(ts, 0.5, 10),
  hash(percentile_approx(months, 0.5)), percentile_approx(span, array(0.5)), percentile_approx(e, 0.5, 1),
  percentile_approx(d, 0.5) FILTER (WHERE id % 4 = 1)
FROM facts $each;

-- A double does not hold these digits.
-- defers
SELECT g, percentile_approx(wide, array(0.5, 0.9)) FROM facts GROUP BY g;

-- Enough values to make the summaries compress on the way, and the exact counts settle.
-- ansi: on
SELECT id % 2, percentile_approx(hash(id), array(0.001, 0.3, 0.5, 0.97)), percentile_approx(id % 100, 0.95),
  percentile_approx(hash(id, 1) / 7D, array(0.25, 0.75), 37), percentile(hash(id) % 1000, array(0.25, 0.5)), median(hash(id) / 7D)
FROM range(0, 450000, 1, 3) GROUP BY 1;

-- each: GROUP BY g ; WHERE id < 0
SELECT approx_count_distinct(flag), approx_count_distinct(tiny), approx_count_distinct(big), approx_count_distinct(f),
  approx_count_distinct(e), approx_count_distinct(money), approx_count_distinct(wide), approx_count_distinct(s),
  approx_count_distinct(bytes), approx_count_distinct(ts), approx_count_distinct(xs), approx_count_distinct(r),
  approx_count_distinct(id, 0.3), approx_count_distinct(id, 0.2), approx_count_distinct(id, 0.15),
  approx_count_distinct(id, 0.1) FILTER (WHERE flag)
FROM facts $each;

-- From linear counting through the corrected estimates to the raw ones.
-- ansi: on
SELECT int(sqrt(id) / 8), approx_count_distinct(id), approx_count_distinct(id, 0.1), approx_count_distinct(id, 0.01)
FROM range(0, 200000, 1, 3) GROUP BY 1;

-- each: GROUP BY g ; WHERE id < 0
SELECT max_by(s, id), min_by(s, id), max_by(id, n), min_by(id, n), max_by(m, flag), min_by(r, s), max_by(xs, wide),
  max_by(wide, xs), min_by(id, r), max_by(NULL, e), min_by(id, NULL), max_by(struct(id, s), ts) FILTER (WHERE id % 4 = 1),
  min(xs), max(xs), min(r), max(r), max(struct(e, s)), min(array(r)), max(NULL),
  first(xs), last(xs), first(r, true), last(r, true), first(m), last(m, true), any_value(m, true), first(NULL),
  last(struct()), first(struct(m, r)) FILTER (WHERE id > 700)
FROM facts $each;

-- Spark evaluates the value only for a row that takes the lead.
-- ansi: on
-- stays
SELECT max_by(1 / (id - 5), -id) FROM facts;

SELECT xs, r, count(*), first(m) FROM facts GROUP BY xs, r;

-- each: GROUP BY g ; WHERE id < 0
SELECT bit_and(tiny), bit_or(tiny), bit_xor(tiny), bit_and(small | 21S), bit_xor(small), bit_or(n), bit_xor(n), bit_and(big),
  bit_xor(big) FILTER (WHERE flag), bool_and(flag), bool_or(flag),
  skewness(d), kurtosis(d), skewness(e), kurtosis(e) FILTER (WHERE id < 3), skewness(1),
  covar_pop(d, e), covar_samp(e, n), corr(d, e), corr(e, id) FILTER (WHERE flag), regr_slope(d, e), regr_intercept(d, e),
  regr_r2(d, e), regr_sxx(d, e), regr_sxy(d, e), regr_syy(d, e), regr_avgx(d, e), regr_avgy(d, e), regr_count(d, e)
FROM facts $each;

-- Merging follows Spark to the last bit, also with parts that have no rows.
SELECT id % 3, skewness(x), kurtosis(x), corr(x, y), covar_samp(x, y), regr_slope(y, x), regr_intercept(y, x), var_pop(x),
  var_pop(x * 1e160)
FROM (SELECT id, IF(id BETWEEN 100 AND 199, NULL, id * id / 7D) AS x, hash(id) / 3D AS y FROM range(0, 400, 1, 4)) GROUP BY 1;

-- spark: 4.1
-- fails: ansi
SELECT corr(id, 1) FROM facts;

-- spark: 4.3
SELECT corr(id, 1) FROM facts;

SELECT * FROM (SELECT g, s, n, money, wide, e, flag FROM facts)
PIVOT (sum(n) AS n, max(money) AS money, min(wide) AS wide, max(e) AS e, bool_or(flag) AS flag
  FOR s IN ('0', 'é1', NULL AS none, 'absent', 'éé-2'));

SELECT * FROM (SELECT id, tiny FROM facts) PIVOT (sum(id) FOR tiny IN (-1, 0, 7, NULL));

SELECT * FROM (SELECT id, g, wide FROM facts) PIVOT (count(id) FOR wide IN (0, 1234567890123456.789));

SELECT * FROM (SELECT id, g, flag, s FROM facts) PIVOT (avg(id) FOR (flag, s) IN ((false, '0'), (true, 'éééééé6')));
