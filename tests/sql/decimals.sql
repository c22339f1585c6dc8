-- Each column has values at the edge of its type, and at the edge of 64 bits.
CREATE TABLE decimals AS
WITH v AS (
  SELECT n, CAST(a AS DECIMAL(5,2)) a, CAST(b AS DECIMAL(18,0)) b, CAST(c AS DECIMAL(18,17)) c,
    CAST(d AS DECIMAL(28,4)) d, CAST(e AS DECIMAL(38,0)) e, CAST(f AS DECIMAL(38,18)) f, CAST(g AS DECIMAL(38,38)) g
  FROM VALUES
    (0, '0', '0', '0', '0', '0', '0', '0'),
    (1, '0.01', '1', '1e-17', '0.0001', '1', '1e-18', '1e-38'),
    (2, '-1.5', '-2', '-0.5', '-2.5', '-3', '-0.0000005', '-0.5'),
    (3, '12.34', '3037000500', '3.14159265358979323', '12345.6789', '7', '2.718281828459045235', '0.125'),
    (4, '999.99', '999999999999999999', '9.99999999999999999', '922337203685477.5807', '9223372036854775807',
      '9.223372036854775807', '9223372036854775807e-38'),
    (5, '-999.99', '-999999999999999999', '-9.99999999999999999', '-922337203685477.5808', '-9223372036854775808',
      '-9.223372036854775808', '-9223372036854775808e-38'),
    (6, '3', '7', '7', '999999999999999999999999.9999', '99999999999999999999999999999999999999',
      '99999999999999999999.999999999999999999', '0.99999999999999999999999999999999999999'),
    (7, '-0.07', '-10', '-3', '-500000000000000000000000.0005', '-50000000000000000000000000000000000005',
      '-33333333333333333333.333333333333333335', '-0.66666666666666666666666666666666666665'),
    (8, NULL, NULL, NULL, NULL, NULL, NULL, NULL) v(n, a, b, c, d, e, f, g))
SELECT x.n n1, y.n n2, x.a a1, y.a a2, x.b b1, y.b b2, x.c c1, y.c c2, x.d d1, y.d d2, x.e e1, y.e e2,
  x.f f1, y.f f2, x.g g1, y.g g2
FROM v x, v y;

-- The filters leave batches that fit 64 bits, batches whose operands do, and the rest.
-- ansi: off
-- each: n1 < 3 AND n2 < 3 ; n1 < 6 AND n2 < 6 ; true
SELECT n1, n2,
  a1 + a2, a1 + b2, b1 + b2, b1 + c2, d1 + a2, e1 + e2, e1 + f2, f1 + g2, g1 + g2, e1 + g2, 1 + a1,
  a1 - a2, b1 - c2, d1 - d2, e1 - e2, f1 - d2, g1 - a2, 1 - a1, d1 - 0.00001,
  a1 * a2, a1 * b2, b1 * b2, c1 * c2, d1 * a2, d1 * d2, e1 * e2, f1 * f2, g1 * g2, e1 * g2, b1 * 0.5,
  b1 * (1 - a2) * (1 + a1), -(b1 * a2), abs(d1 * a2), -a1, b1 * b2 > d1, b1 * b2 = e1, e1 + e2 <= 0,
  if(n1 < n2, b1 * b2, 7), coalesce(d1 * a2, d2), greatest(b1 * a2, d1, 2), hash(b1 * b2)
FROM decimals WHERE $each;

-- Spark rounds to 34 digits as it negates.
-- defers
SELECT -(b1 * b2), abs(g1) FROM decimals;

-- spark: 4
-- fails: always
SELECT -e1 FROM decimals;

-- ansi: off
-- each: true ; false
-- set: spark.sql.decimalOperations.allowPrecisionLoss=$each
SELECT n1, n2, a1 / a2, a1 / c2, b1 / a2, c1 / b2, d1 / d2, e1 / e2, e1 / g2, f1 / f2, g1 / e2, g1 / g2, a1 / 3, 1 / f2,
  a1 % a2, b1 % c2, d1 % a2, e1 % e2, f1 % d2, g1 % g2, a1 % e2, pmod(a1, a2), pmod(a1, b2), pmod(e1, e2), pmod(g1, f2),
  a1 div a2, b1 div c2, e1 div e2, d1 div a2, f1 div f2, f1 * f2, d1 * f2, e1 + f2, g1 * a2
FROM decimals;

SELECT n1, n2, try_add(e1, e2), try_subtract(f1, f2), try_multiply(d1, d2), try_divide(e1, g2), try_divide(a1, a2),
  a1 + b2, a1 * b2 * (1 - a1), b1 * b2, d1 / 7, c1 % 2
FROM decimals;

-- ansi: on
-- fails: ansi
-- each: e1 + e2 ; f1 * f2 ; a1 / a2 ; pmod(a1, 10000)
SELECT $each FROM decimals;

-- Java refuses a remainder whose quotient has too many digits.
-- ansi: off
-- fails: always
SELECT e1 % g2 FROM decimals;

-- The final values of aggregates are expressions too.
SELECT n1, sum(a1), avg(a2), sum(b2), avg(b2), sum(d2), avg(d1), try_sum(e1), try_avg(e1), try_sum(n2), count(a1),
  avg(n2), first(a1), last(b1), round(var_samp(n2), 9), round(stddev_pop(n2), 9), var_samp(if(n2 = 0, 1, NULL))
FROM decimals GROUP BY n1;

-- fails: ansi
-- each: sum(e1) ; avg(e1)
SELECT n1, $each FROM decimals GROUP BY n1;
