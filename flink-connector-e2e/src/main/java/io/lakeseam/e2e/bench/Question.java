package io.lakeseam.e2e.bench;

/** What the benchmark asks. Each question has a table of figures in docs/benchmarks.md. */
enum Question {
    SCANS("How fast are batch reads?", "Read | Lakeseam | Official | Ratio"),
    TPCH(
            "How fast is TPC-H?",
            "Query | Lakeseam | Official | Ratio | Lakeseam's first run | DuckDB | Lakeseam ÷ DuckDB"),
    TPCH_WARMING(
            "How fast is TPC-H in a new JVM?",
            "Geometric mean of | Lakeseam | DuckDB | Lakeseam ÷ DuckDB"),
    JOINS("How fast are bucket joins?", "Query | Lakeseam | Official | Ratio"),
    STREAMS("How fast are streaming reads?", "Read | Lakeseam | Official | Ratio"),
    WRITES("How fast are batch writes?", "Write | Lakeseam | Official | Ratio"),
    FILES("Are the written files as good?", "Table | Size | Scan time | Filter time"),
    STREAMING_WRITES("How fast are streaming writes?", "Measure | Lakeseam | Official | Ratio"),
    KINDS("How fast are other kinds of table?", "Workload | Lakeseam | Official | Ratio"),
    S3(
            "What do small statements cost on S3?",
            "Statement | Lakeseam | Official | Ratio | Lakeseam's requests | Official requests"),
    PAST("What do a past time and a context cost?", "Work | Time"),
    INCREMENTS(
            "What does an increment cost?",
            "Table | Median run | Mean run | Runs that compacted | Full copy | Full copy ÷ median run"),
    TIERING("What does tiering cost?", "Round | Lakeseam | Official | Ratio"),
    BACKFILLS(
            "How fast are backfills?",
            "Table | Backfill | Through Fluss and its tiering | Ratio | A plain Paimon table"),
    LOOKUPS("How fast are lookup joins?", "Join | Lakeseam | Official | Ratio"),
    CACHES("How small and how fresh is a full cache?", "Measure | Figure"),
    CEILINGS("How much faster could it be?", "Measure | Figure"),
    GROWTH("How does the time grow?", "Workload | Time for ten times the rows"),
    DIMENSIONS("What does ten times the table cost?", "Statement | Lakeseam | Official | Ratio"),
    FOOTPRINTS(
            "What does a running job hold?",
            "Job | Lakeseam's heap | Official heap | Lakeseam's savepoint | Official savepoint"),
    SMALL_HEAP("Does it fit a small heap?", "Workload | Time | Spilled");

    private final String heading;
    private final String header;

    Question(String heading, String header) {
        this.heading = heading;
        this.header = header;
    }

    int columns() {
        return header.split(" \\| ", -1).length;
    }

    /** The Markdown before the table's rows. */
    String top() {
        return "## "
                + heading
                + "\n\n| "
                + header
                + " |\n|---|"
                + "--:|".repeat(columns() - 1)
                + "\n";
    }
}
