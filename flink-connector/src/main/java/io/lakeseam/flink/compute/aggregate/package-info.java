/**
 * Computes partial aggregates over row batches, which Flink then combines. It needs only batches,
 * and so can follow any reader.
 */
package io.lakeseam.flink.compute.aggregate;
