package io.lakeseam.flink.config;

import java.util.List;
import java.util.Set;
import org.apache.flink.annotation.Internal;

/**
 * The options of a Paimon table that decide how its rows are stored, compacted, kept and fetched,
 * and never which rows a snapshot has. An option that a later Paimon adds is not among them.
 */
@Internal
public final class StorageOptions {
    private static final List<String> PREFIXES =
            List.of(
                    "async-file-write",
                    "avro.",
                    "cache-page-size",
                    "changelog-file.",
                    "changelog.",
                    "commit.",
                    "compaction.",
                    "consumer.",
                    "continuous.discovery-interval",
                    "data-file.external-paths",
                    "data-file.prefix",
                    "data-file.thin-mode",
                    "deletion-vector.index-file.",
                    "file-index.",
                    "file-operation.",
                    "file-reader-async-threshold",
                    "file.",
                    "full-compaction.delta-commits",
                    "local-sort.",
                    "lookup-compact",
                    "lookup-wait",
                    "lookup.",
                    "manifest",
                    "metadata.",
                    "metastore.",
                    "num-levels",
                    "num-sorted-run.",
                    "orc.",
                    "page-size",
                    "parquet.",
                    "partition.expiration-",
                    "partition.idle-time-",
                    "partition.mark-done",
                    "partition.time",
                    "read.",
                    "scan.infer-parallelism",
                    "scan.manifest.parallelism",
                    "scan.parallelism",
                    "scan.split-enumerator.",
                    "sink.",
                    "snapshot.",
                    "sort-",
                    "source.",
                    "spill-compression",
                    "tag.",
                    "target-file-",
                    "unaware-bucket.compaction.",
                    "write-buffer-",
                    "write-max-writers-to-spill",
                    "write-only",
                    "write.batch-");

    /** These say how the files that exist are decoded. */
    private static final Set<String> DECODING =
            Set.of("manifest.format", "orc.timestamp-ltz.legacy.type");

    private StorageOptions() {}

    public static boolean contains(String key) {
        return PREFIXES.stream().anyMatch(key::startsWith) && !DECODING.contains(key);
    }
}
