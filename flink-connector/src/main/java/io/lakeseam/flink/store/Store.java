package io.lakeseam.flink.store;

import static io.lakeseam.flink.error.Failures.refuse;

import io.lakeseam.flink.config.LakeseamOptions;
import io.lakeseam.flink.config.Secrets;
import io.lakeseam.flink.config.StoreAddress;
import io.lakeseam.flink.config.TableLocation;
import io.lakeseam.flink.fluss.FlussCluster;
import io.lakeseam.flink.official.FlussConnector;
import io.lakeseam.flink.official.FlussOptionRules;
import io.lakeseam.flink.official.OfficialConnector;
import io.lakeseam.flink.official.OptionRules;
import io.lakeseam.flink.official.PaimonConnector;
import io.lakeseam.flink.official.PaimonOptionRules;
import io.lakeseam.flink.paimon.PaimonCatalog;
import java.util.List;
import java.util.Map;
import org.apache.flink.annotation.Internal;

/**
 * A Fluss cluster or a Paimon catalog, and the one place that chooses between the classes of the
 * two. It holds no connection: each call opens what it needs.
 */
@Internal
public final class Store {
    private final StoreAddress address;
    private final boolean fluss;

    private Store(StoreAddress address) {
        this.address = address;
        this.fluss = !address.servers().isEmpty();
    }

    public static Store at(StoreAddress address) {
        return new Store(address);
    }

    /** Equal for two addresses of the same store, whatever their credentials. */
    public String identity() {
        Map<String, String> catalog = address.catalogOptions();
        return fluss ? address.servers() : catalog.get("warehouse") + " " + catalog.get("uri");
    }

    /** The key of the option that says where the store is. */
    public String addressOption() {
        return fluss ? LakeseamOptions.BOOTSTRAP_SERVERS.key() : LakeseamOptions.WAREHOUSE;
    }

    /** The value of the {@link #addressOption}, unless there is none or it holds a secret. */
    public Map<String, String> shownAddress() {
        String where = fluss ? address.servers() : address.catalogOptions().get("warehouse");
        return where == null || Secrets.areIn(Map.entry(addressOption(), where))
                ? Map.of()
                : Map.of(addressOption(), where);
    }

    public String defaultDatabase() {
        return fluss ? "fluss" : "default";
    }

    /** Whether each table has a lake and seams, which a catalog shows as tables of their own. */
    public boolean hasSeams() {
        return fluss;
    }

    StoredTable open(TableLocation table) {
        return fluss ? new StoredFlussTable(table) : new StoredPaimonTable(table);
    }

    /**
     * The store's own Flink connector. It is given the options of lakes that Lakeseam does not
     * read.
     */
    public OfficialConnector official(Map<String, String> otherLakes) {
        return fluss ? new FlussConnector(address, otherLakes) : new PaimonConnector(address);
    }

    /** What Lakeseam makes of that connector's options. */
    public OptionRules optionRules() {
        return fluss ? new FlussOptionRules() : new PaimonOptionRules();
    }

    /** The names of a database's tables. A database that does not exist is refused. */
    public List<String> tables(String database) {
        if (!fluss) {
            try (PaimonCatalog catalog = new PaimonCatalog(address)) {
                return catalog.tables(database);
            }
        }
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
