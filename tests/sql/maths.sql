CREATE TABLE reals AS
SELECT d, float(d) f, e
FROM (SELECT double(explode) d FROM (SELECT explode(array('0', '-0.0', '1', '-1', '0.5', '-0.5', '1.5', '2.5', '0.285', '1.005',
      '-0.001', '25', '1000', '1e300', 'NaN', 'Infinity', '-Infinity', NULL)) explode)
    UNION ALL SELECT sin(id) * pow(10, id % 9 - 2) FROM range(300) UNION ALL SELECT 1 + sin(id) / 1e7 FROM range(20)),
  (SELECT explode(array(0D, 0.5D, 2D, -3D, 1.7D)) e);

SELECT d, e, sqrt(d), sign(d), rint(d), exp(d), expm1(d), ln(d), log2(d), log10(d), log(e, d), pow(d, e),
  round(d), round(d, 2), bround(d), bround(d, 2), round(d, 15), round(f), round(f, 3), bround(f, 1)
FROM reals;

SELECT d, floor(d), ceil(d) FROM reals WHERE abs(d) < 1e18 OR isnan(d);

-- spark: 3.5 4.0 4.1 4.2
SELECT d, floor(d), ceil(d) FROM reals;

-- spark: 4.3
-- fails: ansi
-- each: floor ; ceil
SELECT d, $each(d) FROM reals;

SELECT d, round(d, -1), bround(d, -1), round(f, -2) FROM reals WHERE abs(d) < 1e15;

-- defers
SELECT d, e, pow(e, d), pow(1, d), round(d, -3) FROM reals;

-- defers
SELECT sin(d) FROM reals;

-- Each range of fdlibm's algorithms, and the values next to their bounds.
CREATE TABLE ranges AS
SELECT d, sin(n) * d e
FROM (SELECT id n, sin(id) * pow(2, id % 20 - 9) d FROM range(6000) UNION ALL SELECT id, sin(id) * pow(2, id % 140 - 70) FROM range(2000)
  UNION ALL SELECT id, bound * (1 + id / 4e6) * sign
  FROM range(-12, 12), (SELECT explode(array(1D, -1D)) sign), (SELECT explode(array(1D, 3D, 0.5D, 22D, 709.7827D, 710.47586D,
    sqrt(2) - 1, 1 - sqrt(0.5), sqrt(8) - 1, ln(2) / 2, pow(2, -29), pow(2, 53))) bound)
  UNION ALL SELECT 1, d FROM reals);

SELECT d, log1p(d), asin(d), acos(d), atan(d), sinh(d), cosh(d), atanh(d), degrees(d), radians(d),
  if(abs(d) < 1e100, array(atan2(d, e), atan2(e, 0.3), atan2(-0D, d), hypot(d, e), hypot(0.3, d)), NULL)
FROM ranges;

SELECT d, tanh(d), cbrt(d) FROM ranges;

-- defers
SELECT d, e, atan2(d, e), hypot(d, e), hypot(d * 1e-200, e * 1e-200), cbrt(d * 1e-310) FROM reals;

SELECT d, e, width_bucket(d, e, 2, 7), width_bucket(d, 2.5, -1, bigint(e)), width_bucket(e, d, 0, 9223372036854775806),
  width_bucket(d, -1.7e308, 1.7e308, 3), factorial(int(e * 10)), factorial(int(e * 10) + 1)
FROM reals;

CREATE TABLE numerals AS
SELECT t, hash(t, base) * bigint(base) l, base
FROM (SELECT explode(array('0', '-0', '-', '', '  ', ' 101 ', '1 1', '-17', 'zZ', '+1', '12é', '7fffffffffff', NULL)) t),
  (SELECT explode(array(2, 10, 16, 36, 1, 37, 0, -2, -10, -2147483648, NULL)) base);

SELECT t, base, bin(l), conv(t, base, 10), conv(t, 16, base), conv(t, base, -36), conv(hex(l), 16, base) FROM numerals;

-- fails: ansi
-- defers
SELECT t, base, conv(t || 'ffffff', 16, base), conv('8000000000000000', 16, nullif(base, -2)), conv('-9000000000000000', 16, base)
FROM numerals;

CREATE TABLE exact AS
SELECT try_cast(t AS DECIMAL(7, 3)) small, try_cast(t AS DECIMAL(18, 0)) whole, CAST(t AS DECIMAL(38, 12)) wide,
  try_cast(t AS DECIMAL(38, 38)) fraction, try_cast(CAST(t AS DECIMAL(38, 0)) AS BIGINT) l,
  try_cast(CAST(t AS DECIMAL(38, 0)) AS TINYINT) b
FROM (SELECT explode(array('0', '0.5', '-0.5', '1.5', '2.5', '-2.505', '0.001', '15', '25', '-35', '127', '9999.999',
  '999999999999999999', '9223372036854775807', '-99999999999999999999999999.999999999999', NULL)) t);

-- each: small ; whole ; wide ; fraction
SELECT $each, round($each), round($each, 2), round($each, 20), round($each, -1), round($each, -18), bround($each),
  bround($each, 2), bround($each, -1), floor($each), ceil($each), floor($each, 1), ceil($each, 2), floor($each, -2),
  ceil($each, -2)
FROM exact;

SELECT round(l), round(l, 3), round(l, -2), bround(l, -2), round(b, -2), floor(l), ceil(b), ceil(l, -1) FROM exact;

-- fails: ansi
-- each: round(l, -1) ; bround(b, -1)
SELECT $each FROM exact;
