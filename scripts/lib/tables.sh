# shellcheck shell=bash
# The formats of the tables that scripts/run reads, and the libraries that they need.

# shellcheck disable=SC2034  # scripts/run uses it
DELTA_SETTINGS=(
  --conf spark.sql.extensions=io.delta.sql.DeltaSparkSessionExtension
  --conf spark.sql.catalog.spark_catalog=org.apache.spark.sql.delta.catalog.DeltaCatalog
)
# Without this, Iceberg would look for a Hive metastore. Nothing is written to the warehouse.
# shellcheck disable=SC2034
ICEBERG_SETTINGS=(
  --conf spark.sql.catalog.default_iceberg=org.apache.iceberg.spark.SparkCatalog
  --conf spark.sql.catalog.default_iceberg.type=hadoop
  --conf "spark.sql.catalog.default_iceberg.warehouse=$CACHE/iceberg"
)

# Prints NAME=PATH as NAME=FORMAT:PATH.
with_format() {
  local path=${1#*=}
  case $path in
    parquet:* | csv:* | json:* | delta:* | iceberg:*) echo "$1" ;;
    *) echo "${1%%=*}=$(format_of "$path"):$path" ;;
  esac
}

format_of() {
  local file=$1
  if [ -d "$1/_delta_log" ]; then
    echo delta
    return
  elif [ -d "$1/metadata" ]; then
    file=$(find -L "$1/metadata" -name '*.metadata.json' -print -quit)
  elif [ -d "$1" ]; then
    file=$(find -L "$1" -mindepth 1 -name '[._]*' -prune -o -type f -print -quit)
  fi
  case $(tr '[:upper:]' '[:lower:]' <<<"${file##*/}") in
    *.metadata.json) echo iceberg ;;
    *.parquet) echo parquet ;;
    *.csv | *.csv.*) echo csv ;;
    *.json | *.jsonl | *.ndjson | *.json.* | *.jsonl.*) echo json ;;
    *) echo parquet ;;
  esac
}

# table_jars LINE FORMAT: fetches the format's jars, and prints each path after a comma.
table_jars() {
  local all coordinates artifact version
  all=$(sed -n "s/^$1 $2 //p" "$ROOT/tests/requirements/lake.txt")
  [ -n "$all" ] || die "$2 has no release for Spark $1: choose another line with --spark"
  for coordinates in $all; do
    IFS=: read -r _ artifact version <<<"$coordinates"
    if [ ! -f "$CACHE/peers/$artifact-$version.jar" ]; then
      say "Fetching $coordinates through Maven"
      maven --quiet --file "$ROOT/scripts/demo/pom.xml" dependency:copy "-Dartifact=$coordinates" \
        "-DoutputDirectory=$CACHE/peers" >&2 || return
    fi
    printf ',%s' "$CACHE/peers/$artifact-$version.jar"
  done
}
