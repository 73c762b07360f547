/**
 * The tiering job. Its source's enumerator holds the tables' leases, plans each round and commits
 * it. The readers copy the buckets' logs into the lake's files.
 */
package io.lakeseam.flink.tiering;
