/**
 * Rules for Flink's batch planner: a plain JOIN becomes the bucket join, and filters and aggregates
 * move into the readers. Only this package sees Calcite and the planner. It has a class loader of
 * its own, so no other package may name its classes, and none of its objects may go into a job.
 */
package io.lakeseam.flink.sql.rules;
