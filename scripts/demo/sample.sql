-- For each segment, what customers spend on their latest order, and how long they wait between orders.
WITH spent AS (
  SELECT l_orderkey, sum(l_extendedprice * (1 - l_discount)) AS amount
  FROM lineitem
  WHERE NOT l_comment RLIKE 'final (deposits|requests)'
  GROUP BY l_orderkey
), history AS (
  SELECT o_custkey, amount,
         row_number() OVER latest_first AS age,
         datediff(o_orderdate, lead(o_orderdate) OVER latest_first) AS days_since_last
  FROM orders JOIN spent ON l_orderkey = o_orderkey
  WINDOW latest_first AS (PARTITION BY o_custkey ORDER BY o_orderdate DESC, o_orderkey)
)
SELECT initcap(c_mktsegment) AS segment, count(*) AS customers,
       round(avg(amount)) AS mean_amount, median(days_since_last) AS median_days
FROM history JOIN customer ON c_custkey = o_custkey
WHERE age = 1
GROUP BY 1
ORDER BY 1
