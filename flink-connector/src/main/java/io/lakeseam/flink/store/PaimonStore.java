package io.lakeseam.flink.store;

import io.lakeseam.flink.config.LakeseamOptions;
import io.lakeseam.flink.config.StoreAddress;
import io.lakeseam.flink.config.TableLocation;
import io.lakeseam.flink.official.OfficialConnector;
import io.lakeseam.flink.official.OptionRules;
import io.lakeseam.flink.official.PaimonConnector;
import io.lakeseam.flink.official.PaimonOptionRules;
import io.lakeseam.flink.paimon.PaimonCatalog;
import java.util.List;
import java.util.Map;

/** A Paimon catalog. */
final class PaimonStore implements Store {
    private final StoreAddress address;

    PaimonStore(StoreAddress address) {
        this.address = address;
    }

    @Override
    public String identity() {
        return address.catalogOptions().get("warehouse")
                + " "
                + address.catalogOptions().get("uri");
    }

    @Override
    public String addressOption() {
        return LakeseamOptions.WAREHOUSE;
    }

    @Override
    public String defaultDatabase() {
        return "default";
    }

    @Override
    public boolean hasSeams() {
        return false;
    }

    @Override
    public StoredTable open(TableLocation table) {
        return new StoredPaimonTable(table);
    }

    @Override
    public OfficialConnector official(Map<String, String> otherLakes) {
        return new PaimonConnector(address);
    }

    @Override
    public OptionRules optionRules() {
        return new PaimonOptionRules();
    }

    @Override
    public List<String> tables(String database) {
        try (PaimonCatalog catalog = new PaimonCatalog(address)) {
            return catalog.tables(database);
        }
    }
}
