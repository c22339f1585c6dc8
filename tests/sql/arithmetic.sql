CREATE TABLE edges AS
WITH v AS (
  SELECT CAST(t AS TINYINT) t, CAST(s AS SMALLINT) s, CAST(i AS INT) i, CAST(l AS BIGINT) l, CAST(d AS DOUBLE) d
  FROM VALUES
    (0, 0, 0, 0, '0'), (1, 1, 1, 1, '-0.0'), (-1, -1, -1, -1, '1'), (7, 7, 7, 7, '-2.5'), (-3, -3, -3, -3, 'NaN'),
    (127, 32767, 2147483647, 9223372036854775807, 'Infinity'),
    (-128, -32768, -2147483648, -9223372036854775808, '-Infinity'),
    (-127, -32767, -2147483647, -9223372036854775807, '1.7e308'),
    (12, 182, 46341, 3037000500, '4.9e-324'), (64, 33, 31, 63, '0.1'),
    (NULL, NULL, NULL, NULL, NULL) v(t, s, i, l, d))
SELECT a.t t1, b.t t2, a.s s1, b.s s2, a.i i1, b.i i2, a.l l1, b.l l2, a.d d1, b.d d2,
  CAST(a.d AS FLOAT) f1, CAST(b.d AS FLOAT) f2
FROM v a, v b;

-- Wrapping, and NULL for a zero divisor.
-- ansi: off
SELECT l1, l2,
  t1 + t2, t1 - t2, t1 * t2, t1 % t2, pmod(t1, t2), t1 div t2, -t1, abs(t1),
  s1 + s2, s1 - s2, s1 * s2, s1 % s2, pmod(s1, s2), -s1, abs(s1),
  i1 + i2, i1 - i2, i1 * i2, i1 % i2, pmod(i1, i2), i1 / i2, -i1, abs(i1), +i1,
  l1 + l2, l1 - l2, l1 * l2, l1 % l2, pmod(l1, l2), l1 div l2, -l1, abs(l1),
  i1 + 1, 5 - i1, l1 * 3, l1 % 10, 100 div l1, i1 % 0, pmod(i1, -7),
  d1 / d2, d1 % d2, pmod(d1, d2), f1 % f2, pmod(f1, f2), 1 / d1
FROM edges;

SELECT d1, d2, d1 + d2, d1 - d2, d1 * d2, -d1, abs(d1), f1 + f2, f1 - f2, f1 * f2, -f1, abs(f1), 2 * d1, d1 / 3,
  try_add(t1, t2), try_subtract(t1, t2), try_multiply(t1, t2), try_add(s1, s2), try_multiply(s1, s2),
  try_add(i1, i2), try_subtract(i1, i2), try_multiply(i1, i2), try_divide(i1, i2),
  try_add(l1, l2), try_subtract(l1, l2), try_multiply(l1, l2), try_divide(d1, d2)
FROM edges;

-- spark: 4
SELECT l1, l2, try_mod(t1, t2), try_mod(i1, i2), try_mod(l1, l2), try_mod(d1, d2) FROM edges;

-- ansi: on
SELECT l1, l2, t1 + t2, s1 - s2, i1 * i2, l1 * l2, l1 div l2, i1 % i2, pmod(l1, l2), i1 / i2, -l1, abs(t1)
FROM edges WHERE l1 BETWEEN -9 AND 9 AND l2 BETWEEN -9 AND 9 AND l2 != 0;

-- ansi: on
-- fails: ansi
-- each: t1 + t2 ; i1 - i2 ; l1 * l2 ; -i1 ; abs(l1) ; d1 / d2 ; i1 % i2 ; pmod(l1, l2) ; l1 div -1
SELECT $each FROM edges;

SELECT l1, l2, t1 & t2, s1 | s2, i1 ^ i2, l1 & l2, l1 | 5, ~t1, ~l1, bit_count(t1), bit_count(i1), bit_count(l1),
  shiftleft(i1, i2), shiftright(i1, i2), shiftrightunsigned(i1, i2), shiftleft(t1, 3),
  shiftleft(l1, i2), shiftright(l1, i2), shiftrightunsigned(l1, i2), shiftleft(1, i2)
FROM edges;

CREATE TABLE spans AS
SELECT CAST(n AS INTERVAL MONTH) m, CAST(n AS INTERVAL SECOND) s FROM VALUES (0), (-5), (2000000000), (NULL) v(n);

SELECT m - INTERVAL '1' YEAR > INTERVAL '0' MONTH, abs(m) = -m, s + s, s - INTERVAL '1' DAY, -s, abs(s) FROM spans;

-- fails: always
SELECT m + m > m FROM spans;
