-- Every 7 hours around changes of offset and ends of months, and a spread over many years.
CREATE TABLE moments AS
SELECT t, CAST(t AS TIMESTAMP_NTZ) local, timestamp_micros(unix_micros(t) + n * abs(n) * 86400000000 + n % 3 - 1) other, n
FROM (SELECT timestamp_micros(unix_micros(timestamp(day)) + id * 25200123457) t, int(id * 7 % 41) n
  FROM range(-20, 20), (SELECT explode(array('1969-12-31', '2020-02-29', '2021-01-31', '2021-03-14', '2021-11-07')) day)
  UNION ALL SELECT timestamp_micros(id * 1234567890123457), int(id) FROM range(-1, 100) UNION ALL SELECT NULL, NULL);

-- set: spark.sql.session.timeZone=America/Toronto
SELECT t, n, timestampadd(MICROSECOND, n, t), timestampadd(MILLISECOND, n, t), timestampadd(SECOND, n, t), timestampadd(MINUTE, n, t),
  timestampadd(HOUR, -n % 24, t), timestampadd(HOUR, n, local), timestampadd(day, -n, t), dateadd(DAYOFYEAR, n, t),
  timestampadd(WEEK, -n, t), timestampadd(MONTH, n, t), timestampadd(QUARTER, n, local), timestampadd(YEAR, n, t),
  timestampdiff(MICROSECOND, t, other), timestampdiff(MILLISECOND, t, other), timestampdiff(SECOND, t, other),
  timestampdiff(MINUTE, t, other), timestampdiff(HOUR, t, other), timestampdiff(DAY, t, other), timestampdiff(WEEK, other, t),
  timestampdiff(MONTH, t, other), timestampdiff(MONTH, other, t), datediff(QUARTER, local, other), timestampdiff(YEAR, t, other),
  timestampdiff(MONTH, t, timestampadd(MONTH, n, t)), timestampdiff(HOUR, local, TIMESTAMP_NTZ '2021-06-01'),
  convert_timezone('Asia/Kolkata', 'America/Toronto', local), convert_timezone('Europe/Paris', local)
FROM moments;

-- defers
-- set: spark.sql.session.timeZone=America/Toronto
SELECT t, n, timestampadd(HOUR, -n, t) FROM moments;

-- fails: always
-- each: YEAR ; WEEK
SELECT timestampadd($each, n * 20000000, t) FROM moments;

SELECT n, make_ym_interval(n, 5) = INTERVAL 5 MONTHS, string(unix_date(DATE '2000-01-01' + make_ym_interval(n, -n))),
  t + make_dt_interval(n, -n, 3, n * 1.000001), extract(YEAR FROM make_ym_interval(1, n)), extract(MONTH FROM make_ym_interval(1, n)),
  extract(HOUR FROM other - TIMESTAMP '2021-01-01'), extract(MINUTE FROM other - TIMESTAMP '2021-01-01'),
  extract(SECOND FROM other - TIMESTAMP '2021-01-01')
FROM moments;

-- fails: always
-- each: make_ym_interval(n * 20000000, 1) ; make_dt_interval(n * 20000000)
SELECT $each IS NULL, hash($each) FROM moments;

-- set: spark.sql.session.timeZone=America/Toronto
SELECT make_timestamp(year(local), month(local), day(local), 2, minute(local), extract(SECOND FROM local)),
  make_timestamp_ntz(year(local), month(local), day(local), hour(local), 59, 60),
  make_timestamp_ltz(year(local), month(local), day(local), 1, 30, 0.5, 'America/Chicago')
FROM moments;

-- fails: ansi
-- each: 2021, n, 30, 1, 1, 1 ; 2021, 1, 1, n, n + 30, 1
SELECT make_timestamp($each) FROM moments;

-- fails: ansi
-- defers
SELECT make_timestamp(2021, 1, 1, 1, 1, n + 0.5) FROM moments;

-- spark: 4
SELECT t, dayname(t), monthname(t), try_make_timestamp(2021, n, 30, 1, 1, 1) FROM moments;

-- ansi: on
-- set: spark.sql.session.timeZone=$each
-- each: UTC ; America/St_Johns ; Europe/Berlin
SELECT t, date_format(t, "yyyy-MM-dd'T'HH:mm:ss.SSSX"), date_format(t, 'XX XXX x xx xxx Z ZZZ'), date_format(t, "h:mm a 'at' hh SSSSSSSS'Z'"),
  to_timestamp(date_format(t, "yyyy-MM-dd'T'HH:mm:ss.SSSX"), "yyyy-MM-dd'T'HH:mm:ss.SSSX"),
  to_timestamp(date_format(t, 'yyyyMMddHHmmssZ'), 'yyyyMMddHHmmssZ'), to_date(date_format(t, 'dd/MM/yyyy HH:mm xxx'), 'dd/MM/yyyy HH:mm xxx'),
  to_timestamp_ntz(date_format(t, "yyyy-MM-dd HH:mm:ss,SS'Z'"), "yyyy-MM-dd HH:mm:ss,SSSSSS'Z'")
FROM moments WHERE t IS NULL OR year(t) > 1940;

CREATE TABLE stamps AS
SELECT explode(array('2021-03-14T02:30:00.1Z', '2021-03-14T02:30:00.123456789+05:30', '1969-12-31T23:59:59.999-00:00',
  '0001-01-01T00:00:00.000001-17:59', NULL)) s;

SELECT s, to_timestamp(s, "yyyy-MM-dd'T'HH:mm:ss.SSSSSSSSSXXX") FROM stamps;

-- defers
SELECT s, unix_timestamp(s, "yyyy-MM-dd'T'HH:mm:ss.SSSSSSSSSXXX") FROM stamps;

CREATE TABLE odd_stamps AS
SELECT '2021-03-14T02:30:00' || explode s
FROM (SELECT explode(array('.1234Z', '.Z', 'Z', '.1z', '.1', '.1+01', '.1+0130', '.1+01:30', '.1+18', '.1+19', '.1+0160', '.1Z ')) explode);

-- ansi: off
-- defers
-- set: spark.sql.legacy.timeParserPolicy=CORRECTED
SELECT s, to_timestamp(s, "yyyy-MM-dd'T'HH:mm:ss.SSSX"), to_timestamp(s, "yyyy-MM-dd'T'HH:mm:ss.SSSXX"),
  to_timestamp(s, "yyyy-MM-dd'T'HH:mm:ss.SXXX"), to_timestamp(s, "yyyy-MM-dd'T'HH:mm:ss.SZ"), to_timestamp(s, "yyyy-MM-dd'T'HH:mm:ss.S")
FROM odd_stamps;

-- each: t, '1 day' ; local, '10 hours', '4 hours', '1 hour'
SELECT n, window.start, window.end, window_time(window) FROM (SELECT n, window($each) FROM moments);
