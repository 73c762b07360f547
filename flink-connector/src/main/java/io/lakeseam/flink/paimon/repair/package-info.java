/**
 * Paimon's tables with the faults of its reader and merge functions corrected. Lakeseam's own
 * engines, and the work that it hands over, run Paimon's code on these tables.
 */
package io.lakeseam.flink.paimon.repair;
