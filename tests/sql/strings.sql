CREATE TABLE words AS
SELECT a, b, n
FROM (SELECT explode(array('', ' ', 'a', 'aaa', 'abcabc', '  a b  ', 'a.b.c', '50%_x', 'a\\b', 'a\nb', 'éaé', '語a語b', '😀a😀',
    repeat('ab', 40) || 'c', NULL)) a),
  (SELECT explode(array('', 'a', 'aa', 'bc', '.', ' a', 'é', '😀', NULL)) b),
  (SELECT explode(array(-7, -2, -1, 0, 1, 2, 3, 9, NULL)) n);

SELECT a, b, n, length(a), octet_length(a), bit_length(a), length(binary(a)), ascii(a), reverse(a), hex(a), hex(n),
  chr(n * 40), space(n), substr(a, n), substr(a, n, 2), substr(a, 2, n), substr(a, -3, n), substr(a, n, 2147483647),
  substr(a, -2147483648, n), left(a, n), right(a, n), substring_index(a, b, n), trim(a), ltrim(a), rtrim(a), btrim(a, b),
  trim(LEADING b FROM a), trim(TRAILING b FROM a)
FROM words;

SELECT a, b, n, a || b, concat(a, '-', b, a), concat(binary(a), binary(b)), concat_ws(b, a, NULL, string(n)),
  concat_ws('-', a, b), repeat(a, n), lpad(a, n, b), rpad(a, n, b), lpad(a, 12, 'xé'), rpad(a, 5), replace(a, b, '<>'),
  replace(a, 'a', b), replace(a, 'ab'), startswith(a, b), endswith(a, b), contains(a, b), contains(a, 'aa'),
  contains(a, 'é'), contains(a, ''), contains('abcé', b), instr(a, b), locate(b, a), locate(b, a, 3), locate(b, a, 0)
FROM words;

SELECT a, a LIKE '', a LIKE '%', a LIKE '%%', a LIKE '_', a LIKE '___', a LIKE 'a%', a LIKE '%c', a LIKE '%b%', a LIKE 'a%a',
  a LIKE 'aa%aa', a LIKE '%a%b%', a LIKE '%bc%bc', a LIKE 'a_b', a LIKE '_a_', a LIKE '%_a_%', a LIKE '%a_b%', a LIKE '%_b',
  a LIKE '%a_', a LIKE '%__%__%', a LIKE '%b_b_bc%', a LIKE '語%語_', a LIKE 'a.b%_', a LIKE '%\\%\\__', a LIKE '_\\\\%',
  a LIKE '%#%#_%' ESCAPE '#', a LIKE '__%%%__' ESCAPE '%', a LIKE ANY ('a_a', '%b_'), a LIKE ALL ('_%c', '%b%a%'),
  a NOT LIKE ANY ('a_a', '_a%'), a NOT LIKE ALL ('a_a', '%b_')
FROM words;

-- defers
-- each: a LIKE b ; a LIKE '😀_%' ; locate(b, a, n)
SELECT $each FROM words;

-- fails: always
SELECT a LIKE '_\\a' FROM words;

SELECT upper(a), lower(upper(a)), a ILIKE 'A_C%' FROM words WHERE length(a) = octet_length(a);

SELECT upper(a), lower(a), initcap(a) FROM words;

-- defers
SELECT lower(a || 'Σ'), upper(a || 'İ'), initcap('ß' || a) FROM words;

-- The result would be too long for Java.
-- fails: always
SELECT repeat(a, 2147483647) FROM words WHERE a = 'aaa';

-- A guard keeps such a row from being computed.
SELECT CASE WHEN a = '' THEN repeat(a, 1000000000) END FROM words;

CREATE TABLE invalid AS
SELECT string(unhex(explode)) a FROM (SELECT explode(array('80', 'FF61', '61C0AF62', 'C361626364', 'E2826162', 'EDA08061')) explode);

SELECT hex(a), length(a), hex(substr(a, 2, 2)), hex(substr(a, -1)), hex(reverse(a)), hex(trim(a)), hex(lpad(a, 6, '-')),
  hex(replace(a, 'a', 'é')), contains(a, 'a'), a LIKE '%a%b%', hex(substring_index(a, 'a', -1))
FROM invalid;

-- defers
SELECT hex(a), a LIKE '_a%', a LIKE '___', instr(a, 'a'), ascii(a), hex(upper(a)), hex(btrim(a, 'a')) FROM invalid;
