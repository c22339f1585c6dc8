CREATE TABLE days AS
SELECT date_from_unix_date(int(n)) d, int(n % 50 - 10) n
FROM (SELECT id n FROM range(10900, 12500) UNION ALL SELECT id * 3571 FROM range(-300, 900)
  UNION ALL SELECT id * 21000001 FROM range(-100, 100) UNION ALL SELECT NULL);

SELECT d, n, year(d), quarter(d), month(d), day(d), dayofyear(d), dayofweek(d), weekday(d), weekofyear(d),
  extract(YEAROFWEEK FROM d), last_day(d), next_day(d, 'tue'), next_day(d, 'SUNDAY'), trunc(d, 'week'), trunc(d, 'MM'),
  trunc(d, 'quarter'), trunc(d, 'yyyy'), date_add(d, n), date_sub(d, tinyint(n)), datediff(d, DATE '2000-01-01'),
  add_months(d, n), d + INTERVAL 3 DAYS, d - INTERVAL '1-1' YEAR TO MONTH, unix_date(d), date_from_unix_date(n),
  make_date(year(d), month(d), 28), string(d)
FROM days WHERE d IS NULL OR abs(year(d)) < 5000000;

SELECT d - DATE '2000-02-29', extract(DAY FROM d - DATE '2000-02-29') FROM days WHERE abs(year(d)) < 100000;

-- fails: ansi
SELECT make_date(year(d), n, day(d) + 1) FROM days WHERE abs(year(d)) < 100000;

-- defers
-- each: trunc(d, 'era') ; trunc(d, string(n))
SELECT $each, n + 1 FROM days;

CREATE TABLE ends AS SELECT date_from_unix_date(explode) d FROM (SELECT explode(array(2147483647, -2147483648)) explode);

-- defers
SELECT year(d), dayofweek(d), weekofyear(d), last_day(d), date_add(d, 1), datediff(d, DATE '2000-01-01'), string(d) FROM ends;

-- fails: always
-- each: add_months(d, 1) ; d - DATE '2000-01-01' ; timestamp(d)
SELECT $each FROM ends;

-- Every 50 minutes around changes of offset in the zones below, and a spread over all years.
CREATE TABLE instants AS
SELECT t, CAST(t AS TIMESTAMP_NTZ) local, timestamp_seconds(unix_seconds(t) % 1000000007 * 3) other
FROM (SELECT timestamp_micros(unix_micros(timestamp(day)) + id * 3000000007) t
  FROM range(-40, 70), (SELECT explode(array('1883-11-18', '1919-03-31', '1969-12-31', '2011-12-30', '2018-02-18', '2018-11-04',
    '2021-03-14', '2021-04-04', '2021-10-03', '2421-11-07', '9021-03-11')) day)
  UNION ALL SELECT timestamp_micros(id * 91234567890123457) FROM range(-100, 100) UNION ALL SELECT NULL);

-- ansi: on
-- each: America/Toronto ; America/Sao_Paulo ; Pacific/Apia ; Australia/Lord_Howe ; +05:45
SELECT t, from_utc_timestamp(t, '$each'), to_utc_timestamp(t, '$each') FROM instants;

CREATE TABLE recent AS SELECT * FROM instants WHERE year(t) BETWEEN 2 AND 9998;

-- ansi: on
-- set: spark.sql.session.timeZone=America/Toronto
SELECT t, year(t), hour(t), minute(t), second(t), extract(SECOND FROM t), hour(local), date_trunc('millisecond', t),
  date_trunc('second', t), date_trunc('minute', t), date_trunc('HOUR', t), date_trunc('dd', t), date_trunc('week', t),
  date_trunc('mon', t), date_trunc('quarter', t), date_trunc('year', t), t + INTERVAL 1 DAY, t - INTERVAL '1 01:30' DAY TO MINUTE,
  t + INTERVAL 90 MINUTES, t + INTERVAL 8 MONTHS, local + INTERVAL 25 HOURS, local - INTERVAL 1 YEAR, t - other,
  local - TIMESTAMP_NTZ '2021-01-01', months_between(t, other), months_between(t, other, false), timestamp(date(t)),
  unix_seconds(t), unix_millis(t), unix_micros(t), timestamp_seconds(unix_seconds(t)), timestamp_millis(unix_millis(t)),
  timestamp_micros(unix_micros(t)), timestamp_micros(year(t)), unix_timestamp(date(t)), to_unix_timestamp(other)
FROM instants WHERE t IS NULL OR abs(year(t)) < 280000;

-- Midnight is skipped here, and a whole day in the next zone.
-- ansi: off
-- set: spark.sql.session.timeZone=America/Sao_Paulo
SELECT t, date_trunc('day', t), date_trunc('hour', t), date_trunc('week', t), t + INTERVAL 1 DAY, timestamp(date(local)),
  months_between(t, other)
FROM recent;

-- ansi: off
-- set: spark.sql.session.timeZone=Pacific/Apia
SELECT t, date_trunc('day', t), t + INTERVAL 1 DAY, t - INTERVAL 1 DAY, timestamp(date(local)), timestamp(local) FROM recent;

-- set: spark.sql.session.timeZone=America/Toronto
SELECT t, date_format(t, 'yyyy-MM-dd\'T\'HH:mm:ss.SSS'), date_format(t, 'EEE, d MMM yy H:m:s'), date_format(t, 'yyyyMMdd'),
  date_format(t, 'EEEE MMMM M/SSSSSS'), from_unixtime(unix_seconds(t)), unix_timestamp(date_format(local, 'yyyy-MM-dd HH:mm:ss')),
  to_date(date_format(t, 'yyyyMMdd'), 'yyyyMMdd'), to_timestamp(substr(string(local), 1, 16), 'yyyy-MM-dd HH:mm'),
  to_timestamp_ntz(substr(string(local), 1, 13), 'yyyy-MM-dd HH')
FROM recent;

-- defers
SELECT date_format(t, 'yyyy-MM'), unix_timestamp(t) FROM instants;

-- defers
SELECT date_format(t, 'QQQ G') FROM recent;

CREATE TABLE written AS SELECT explode(array('2020-02-29', '2021-13-45', 'never', '', NULL)) t;

-- fails: ansi
-- defers
-- set: spark.sql.legacy.timeParserPolicy=CORRECTED
SELECT to_date(t, 'yyyy-MM-dd') FROM written;

-- fails: always
SELECT timestamp_seconds(unix_micros(t)) FROM instants;
