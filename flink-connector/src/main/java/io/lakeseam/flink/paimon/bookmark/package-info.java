/**
 * The bookmarks that a Paimon table keeps, and their format. To this package, a bookmark's context
 * is only JSON.
 */
package io.lakeseam.flink.paimon.bookmark;
