/**
 * Expressions and conditions over vectors. Each has exactly the meaning of the code that Flink
 * generates for it, or is that code. They touch only row batches.
 */
package io.lakeseam.flink.compute.expression;
