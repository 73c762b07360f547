/**
 * Arrays, maps and rows as columns, and in the binary format that Flink and Paimon share. It knows
 * no file format.
 */
package io.lakeseam.flink.data.nested;
