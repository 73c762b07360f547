/**
 * The owner of a TaskManager's memory, and temporary files for the rows that do not fit in it. A
 * file is removed when its owner closes.
 */
package io.lakeseam.flink.spill;
