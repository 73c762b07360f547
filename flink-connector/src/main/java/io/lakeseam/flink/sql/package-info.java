/**
 * The factories that Flink finds by name: the {@code lakeseam} connector and catalog, and the
 * {@code lakeseam-join} connector. They only choose what the packages below make. Those packages
 * leave scans to the readers, and make only small reads of their own, such as a query by key.
 */
package io.lakeseam.flink.sql;
