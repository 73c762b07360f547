/**
 * Fluss's side of tiering: the coordinator's leases on tables, its register of lake snapshots, and
 * the writer of Fluss's own Paimon plugin.
 */
package io.lakeseam.flink.fluss.lake;
