/** Lookup joins from a cache of a whole Fluss table, which its log keeps fresh. */
package io.lakeseam.flink.lookup;
