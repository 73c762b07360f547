/** The records that a Fluss table's lake keeps of its backfills, and their format. */
package io.lakeseam.flink.paimon.backfill;
