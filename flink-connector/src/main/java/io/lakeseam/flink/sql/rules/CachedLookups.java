package io.lakeseam.flink.sql.rules;

import io.lakeseam.flink.sql.source.LakeseamTableSource;
import io.lakeseam.flink.compat.PlannerInternals;
import org.apache.calcite.rel.RelNode;
import org.apache.flink.table.planner.plan.nodes.physical.common.CommonPhysicalLookupJoin;
import org.apache.flink.table.planner.plan.schema.TableSourceTable;
import org.apache.flink.table.planner.plan.abilities.source.SourceAbilitySpec;
import org.apache.flink.table.catalog.ContextResolvedTable;
import org.apache.flink.table.catalog.ObjectIdentifier;

/**
 * Shows in EXPLAIN that a lookup join runs on the full cache. Flink prints nothing of such a join's
 * source but its name, so the engine follows that. Only a compiled plan has another use for the name.
 */
final class CachedLookups {
 private CachedLookups() {}

 static RelNode describe(RelNode root) {
  RelNode node = Plans.withInputs(root, CachedLookups::describe);
  if (!(node instanceof CommonPhysicalLookupJoin) || !(((CommonPhysicalLookupJoin) node).temporalTable() instanceof TableSourceTable)) { return node; }
  TableSourceTable table = (TableSourceTable) ((CommonPhysicalLookupJoin) node).temporalTable();
  ContextResolvedTable named = table.contextResolvedTable();
  if (!(table.tableSource() instanceof LakeseamTableSource) || !((LakeseamTableSource) table.tableSource()).hasFullCache() || named.isAnonymous()) { return node; }
  ObjectIdentifier name = named.getIdentifier();
  ObjectIdentifier shown = ObjectIdentifier.of(name.getCatalogName(), name.getDatabaseName(), name.getObjectName() + ", engine=[cache], reason=[set by lookup.cache]");
  RelNode copy = node.copy(node.getTraitSet(), node.getInputs());
  PlannerInternals.setLookedUpTable(copy, table.copy(table.tableSource(), ContextResolvedTable.temporary(shown, named.getResolvedTable()), table.getRowType(), new SourceAbilitySpec[0]));
  return copy;
 }
}
