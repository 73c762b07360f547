/**
 * The tree that says what a reader does with each split: scans, and the filters, projections, joins
 * and aggregates above them. SQL's rules, the declared join and the builders all make this tree. It
 * knows nothing of Flink's runtime.
 */
package io.lakeseam.flink.plan;
