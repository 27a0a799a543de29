"""ask.py duckdb|spark: answers the SQL of standard input, in JSON."""

import json
import sys

TABLES = "wakeups", "runs", "spans", "sched_wakeup", "job", "files"


def with_duckdb(questions):
    import duckdb

    for table in TABLES:
        duckdb.sql(f"CREATE VIEW {table} AS FROM 'all.parquet/{table}/*/*.parquet'")
    return {name: duckdb.sql(sql).fetchall() for name, sql in questions.items()}


def with_spark(questions):
    import tracecmd.spark
    from pyspark.sql import SparkSession

    settings = {
        "spark.master": "local-cluster[2,1,1024]",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.sql.shuffle.partitions": "1",
        "spark.sql.adaptive.enabled": "false",
        "spark.scheduler.minRegisteredResourcesRatio": "1",
    }
    spark = SparkSession.builder.config(map=settings).getOrCreate()
    tracecmd.spark.register(spark)
    for table in TABLES:
        reader = spark.read.format("tracedat").option("table", table)
        reader.load("traces/*/*.dat").createOrReplaceTempView(table)
    answers = {name: spark.sql(sql).collect() for name, sql in questions.items()}

    reader = spark.read.format("tracedat").options(table="wakeups", columns="ts, duration")
    split = reader.option("partition_bytes", 20_000).load("traces/large/large.dat")
    split.selectExpr("*", "spark_partition_id() AS task").createOrReplaceTempView("split")
    tasks = "SELECT count(DISTINCT task), count(*), sum(duration) FROM split"
    answers["split"] = [split.columns, spark.sql(tasks).first()]
    answers["workers"] = len(spark.sparkContext._jsc.sc().statusTracker().getExecutorInfos()) - 1
    spark.stop()
    return answers


if __name__ == "__main__":
    answer = {"duckdb": with_duckdb, "spark": with_spark}[sys.argv[1]]
    print(json.dumps(answer(json.load(sys.stdin))))
