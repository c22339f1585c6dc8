CREATE TABLE pairs AS
SELECT * FROM VALUES
  (1, array('a', 'b', ''), array(1, NULL, 3), 'a:1,b:2,c'),
  (2, array(), array(), ''),
  (3, NULL, array(1), NULL),
  (4, array('x'), NULL, ':,é:日:本,k:'),
  (5, CAST(sequence(1, 50) AS ARRAY<STRING>), sequence(1, 50), 'a=>1||b=>=>2|||c'),
  (6, array('b', 'z'), array(7, 8), ',x') v(id, k, v, s);

CREATE TABLE maps AS SELECT id, map_from_arrays(k, v) m, arrays_zip(k, v) entries FROM pairs;

-- A map's order shows only in its entries.
SELECT id, map_from_arrays(k, v), map_entries(map_from_arrays(k, v)), map_from_arrays(k, k),
  map_from_arrays(array('p', 'q'), array(id, NULL)), map_entries(map_from_arrays(arrays_zip(k, v), arrays_zip(v, k))),
  map_from_arrays(array(id / 2, double('NaN')), array(k, k)), map_from_arrays(array(id > 2, id <= 2), array(1, 2)),
  map_entries(str_to_map(s)), str_to_map(s, ';'), map_entries(str_to_map(s, '\\|\\|', '=>')), str_to_map(s, ',', ',')
FROM pairs;

SELECT id, map_entries(m), map_from_entries(entries), map_entries(map_from_entries(reverse(entries))),
  map_from_entries(if(id % 2 = 0, array_append(entries, NULL), entries)), map_concat(m), map_concat(m, CAST(NULL AS MAP<STRING, INT>)),
  map_entries(map_concat(map('first', 0), m, map(), map('last', id))), if(id <> 6, map_concat(m, map('z', 0)), m)
FROM maps;

-- fails: always
-- each: map_from_arrays(k, array(1)) ; map_from_arrays(v, k) ; map_from_arrays(concat(k, k), concat(v, v)) ; map_from_entries(arrays_zip(v, k)) ; map_concat(map_from_arrays(k, v), map('z', 0)) ; map_concat(map_from_arrays(k, v), map('50', 0)) ; str_to_map(concat(s, ',a'))
SELECT $each FROM pairs;

-- defers
-- set: spark.sql.mapKeyDedupPolicy=LAST_WIN
SELECT id, map_entries(map_from_arrays(concat(k, k), concat(v, reverse(v)))),
  map_entries(map_from_entries(arrays_zip(concat(k, k), v))), map_entries(map_concat(map_from_arrays(k, v), map('b', 0))),
  map_entries(str_to_map(concat(s, ',a:9'))), map_entries(map_from_arrays(array(0D, -0D * id), array(1, 2)))
FROM pairs;

-- defers
-- each: str_to_map(s, '[,|]+', ':') ; str_to_map(concat(s, CAST(X'FF' AS STRING)))
SELECT id, CAST(map_entries($each) AS ARRAY<STRUCT<k: BINARY, v: BINARY>>) FROM pairs;

-- Keys of no type.
SELECT id, size(map_from_arrays(array_repeat(NULL, id - 9), array())), size(map_concat(if(id > 1, map(), NULL), map()))
FROM pairs;
