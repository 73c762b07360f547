/**
 * What the layers above need of a catalog and of a table, whether it is Fluss's or Paimon's.
 * Nothing above asks which of the two it has.
 */
package io.lakeseam.flink.store;
