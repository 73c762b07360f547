package io.lakeseam.flink.official;

import static io.lakeseam.flink.error.Failures.refuse;

import java.util.Map;
import org.apache.flink.table.catalog.ObjectPath;

/** Paimon's source looks the tag of a read up on the main branch, whichever branch is read. */
final class BranchTags {
    private BranchTags() {}

    static void check(ObjectPath table, Map<String, String> options) {
        boolean ofABranch =
                table.getObjectName().matches(".*\\$branch_(?!main(\\$|$)).*")
                        || !options.getOrDefault("branch", "main").matches("main|\\s*");
        boolean byTag =
                options.containsKey("scan.tag-name")
                        || !options.getOrDefault("scan.version", "0").matches("(watermark-)?\\d+");
        if (ofABranch && byTag) {
            throw refuse(
                    "Cannot read %s at a tag: this read needs Paimon's connector, which would take the main branch's tag of that name. Give the tag's snapshot as scan.snapshot-id.",
                    table);
        }
    }
}
