/**
 * The bucket join's API, and the splitter that groups the buckets of its tables. It uses the
 * enumerator and the readers of {@code source}.
 */
package io.lakeseam.flink.join;
