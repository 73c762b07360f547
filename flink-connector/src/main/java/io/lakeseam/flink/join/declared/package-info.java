/**
 * A join that a user has declared as a table or built in Java: it checks the two tables, names the
 * result's columns, and makes the tree of {@code plan}.
 */
package io.lakeseam.flink.join.declared;
