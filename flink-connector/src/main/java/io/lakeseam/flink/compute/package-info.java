/**
 * Runs the filters, projections and partial aggregates of a batch query in its readers, a batch of
 * rows at a time. It knows no store, and so can follow a scan or a join.
 */
package io.lakeseam.flink.compute;
