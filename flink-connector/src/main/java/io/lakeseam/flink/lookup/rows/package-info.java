/** Holds a cache's rows by their keys: on the heap, or on local disk once they outgrow that. */
package io.lakeseam.flink.lookup.rows;
