/**
 * Commits to the lake of a Fluss table, and registers each commit with Fluss together with its
 * seams. Rounds of tiering and backfills both end here. docs/tiering.md explains the protocol.
 */
package io.lakeseam.flink.lake;
