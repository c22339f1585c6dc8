CREATE TABLE words AS
SELECT a, b, n
FROM (SELECT explode(array('', ' ', 'a', 'a,b,,c,', 'kitten sitting', 'x-1 y-22', 'éa,é', '語a😀', repeat('ab+', 40), NULL)) a),
  (SELECT explode(array('', ',', 'a', 'ab', 'é', NULL)) b),
  (SELECT explode(array(-2, -1, 1, 2, 5, 300, NULL)) n);

SELECT a, b, n, md5(a), sha1(a), sha2(a, 224), sha2(a, 256), sha2(a, 0), sha2(a, 384), sha2(a, 512), crc32(a), base64(a),
  unbase64(base64(a)), unhex(hex(a)), unhex(hex(n)), encode(a, 'utf-8'), encode(a, 'UTF-16BE'), encode(b, 'ISO-8859-1'),
  decode(binary(a), 'UTF-8'), decode(binary(a), 'ISO-8859-1'), url_encode(a), url_decode(url_encode(a)), url_decode(a)
FROM words;

SELECT a, b, n, split_part(a, b, n), split_part(a, ',', 2), translate(a, 'aé,a😀', 'É語'), overlay(a, b, abs(n)),
  overlay(a, b, 2, n), overlay(binary(a), binary(b), abs(n), 1), levenshtein(a, b), levenshtein(a, b, 3),
  format_string('%s-%d 100%% [%5s|%-4s|%05d|%3d]', a, n, b, a, n, n),
  format_string('%f %.2f %08.3f %.0f', nvl(n, 0) / 8D, nvl(n, 0) / -900D, float(nvl(n, 0) / 3), nvl(n, 0) / 2D)
FROM words;

SELECT a, b, n, a RLIKE '(?i)^K|\\d{2}$', regexp_extract(a, '(\\w)-(\\d+)', 2), regexp_extract_all(a, '(\\w)-(\\d+)'),
  regexp_replace(a, '(\\w)-(\\d+)', '$2\\$$1'), regexp_replace(a, '[,\\s]+', b), regexp_count(a, 't+'),
  regexp_substr(a, '\\d+'), regexp_instr(a, '😀|,'), split(a, ','), split(a, 'b\\+', n), split(b, ''), split(b, ',*')
FROM words;

-- defers
-- each: a RLIKE '(a)\\1' ; a RLIKE '\\bsit' ; regexp_extract(a, '(ab\\+)+', 1) ; regexp_replace(a, b, '') ; regexp_replace(b, '', a) RLIKE '\\pL'
SELECT $each FROM words;

-- defers
SELECT a, n, overlay(a, 'x', n), unhex(a), hex(unbase64(a || '!AAA')), split(b, '', 1), format_string('%.2f', n / 2D)
FROM words WHERE a IN ('', ' ', 'a');

-- fails: always
-- each: split_part(a, b, n - 1) ; url_decode(a || '%') ; regexp_extract(a, 'a', 1) ; regexp_replace(a, 'a', '$1')
SELECT $each FROM words;

CREATE TABLE urls AS
SELECT scheme || host || path || query AS u
FROM (SELECT explode(array('https://', 'git+ssh://me:pw@')) scheme),
  (SELECT explode(array('example.org', 'a-1.B.example:8080', '127.0.0.1', 'localhost')) host),
  (SELECT explode(array('', '/', '/a%20b/c;d=1', '//x:y@z')) path),
  (SELECT explode(array('', '?', '?k=1&kk=2', '?a&kk=%41+b&k=&k=3#top', '#a?k=[1]', NULL)) query)
UNION ALL SELECT '/relative?k=v';

SELECT u, parse_url(u, 'PROTOCOL'), parse_url(u, 'AUTHORITY'), parse_url(u, 'USERINFO'), parse_url(u, 'HOST'),
  parse_url(u, 'FILE'), parse_url(u, 'PATH'), parse_url(u, 'QUERY'), parse_url(u, 'REF'), parse_url(u, 'QUERY', 'k'),
  parse_url(u, 'QUERY', 'kk')
FROM urls;

-- Each URL with one mark more, at each place.
CREATE TABLE odd_urls AS
SELECT overlay(u, mark, at, 0) AS u
FROM (SELECT explode(array('http://u@a-b.c1:80/p%41?k=v#f', 'x://1.2.3.25', '/p')) u), (SELECT explode(sequence(1, 30)) at),
  (SELECT explode(split(' !"#%&/:?@[]\\^_|~.-09é', '')) mark);

-- ansi: off
-- defers
SELECT u, parse_url(u, 'HOST'), parse_url(u, 'AUTHORITY'), parse_url(u, 'FILE'), parse_url(u, 'REF'), parse_url(u, 'QUERY', 'k')
FROM odd_urls;

-- fails: ansi
-- defers
SELECT parse_url(u, 'PATH') FROM odd_urls;

CREATE TABLE things AS
SELECT named_struct('b', id % 2 = 0, 'i', nullif(id, 1), 'f', float(id / 3), 'd', array(0.1D, -0D, 1e7, double('NaN'), 1e-5)[id],
    'm', CAST(id / 7 AS DECIMAL(9, 3)), 'tiny', CAST(id * 1e-9 AS DECIMAL(30, 12)), 'say "é"', 'a"\\\n' || chr(id * 9) || '😀/',
    'bytes', binary(repeat('x', id * 30)), 'day', date_add(DATE '1999-12-31', int(id)), 'time', timestamp_micros(id * 9999999999999),
    'local', TIMESTAMP_NTZ '2024-01-01 00:00:00.5', 'xs', array(id, NULL), 'ms', map(int(id), struct(id))) AS s
FROM range(5);

-- set: spark.sql.session.timeZone=America/New_York
SELECT to_json(s), to_json(s, map('ignoreNullFields', 'false', 'dateFormat', 'dd.MM.yyyy', 'timeZone', 'UTC')), to_json(s.xs),
  to_json(map('k', s)), to_json(array(s, NULL)), from_json(to_json(s.xs), 'ARRAY<INT>'),
  from_json(to_json(s), 'time TIMESTAMP, day DATE, m DECIMAL(9, 1), ms MAP<STRING, STRUCT<id: BIGINT>>, xs STRING')
FROM things;

-- fails: always
SELECT from_json(to_json(s), 'day INT', map('mode', 'FAILFAST')) FROM things;

-- defers
-- each: to_json(s, map('pretty', 'true')) ; get_json_object(to_json(s), '$.ms.*') ; from_json(to_json(s), 'bytes BINARY')
SELECT $each FROM things;

SELECT to_date(day, 'M/d/yyyy'), to_timestamp(day || ' 7:05', 'M/d/yyyy H:mm')
FROM (SELECT concat_ws('/', 9 + nvl(s.i, 0) % 4, 8 + s.i, 2024) AS day FROM things WHERE s.i IS NOT NULL);
