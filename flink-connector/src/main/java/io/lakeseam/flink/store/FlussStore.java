package io.lakeseam.flink.store;

import static io.lakeseam.flink.error.Failures.refuse;

import io.lakeseam.flink.config.LakeseamOptions;
import io.lakeseam.flink.config.StoreAddress;
import io.lakeseam.flink.config.TableLocation;
import io.lakeseam.flink.fluss.FlussCluster;
import io.lakeseam.flink.official.FlussConnector;
import io.lakeseam.flink.official.FlussOptionRules;
import io.lakeseam.flink.official.OfficialConnector;
import io.lakeseam.flink.official.OptionRules;
import java.util.List;
import java.util.Map;

/** A Fluss cluster. */
final class FlussStore implements Store {
    private final StoreAddress address;

    FlussStore(StoreAddress address) {
        this.address = address;
    }

    @Override
    public String identity() {
        return address.servers();
    }

    @Override
    public String addressOption() {
        return LakeseamOptions.BOOTSTRAP_SERVERS.key();
    }

    @Override
    public String defaultDatabase() {
        return "fluss";
    }

    @Override
    public boolean hasSeams() {
        return true;
    }

    @Override
    public StoredTable open(TableLocation table) {
        return new StoredFlussTable(table);
    }

    @Override
    public OfficialConnector official(Map<String, String> otherLakes) {
        return new FlussConnector(address, otherLakes);
    }

    @Override
    public OptionRules optionRules() {
        return new FlussOptionRules();
    }

    @Override
    public List<String> tables(String database) {
        try (FlussCluster cluster = new FlussCluster(address)) {
            if (!cluster.hasDatabase(database)) {
                throw refuse(
                        "Fluss at %s has no database '%s'. Correct the name.",
                        address.servers(), database);
            }
            return cluster.tables(database);
        }
    }
}
