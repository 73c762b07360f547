package io.lakeseam.flink.store;

import io.lakeseam.flink.config.StoreAddress;
import io.lakeseam.flink.config.TableLocation;
import io.lakeseam.flink.official.OfficialConnector;
import io.lakeseam.flink.official.OptionRules;
import java.util.List;
import java.util.Map;
import org.apache.flink.annotation.Internal;

/** A Fluss cluster or a Paimon catalog. It holds no connection: each call opens what it needs. */
@Internal
public interface Store {

    /** The one place that tells the two stores apart. */
    static Store at(StoreAddress address) {
        return address.servers().isEmpty() ? new PaimonStore(address) : new FlussStore(address);
    }

    /** Equal for two addresses of the same store, whatever their credentials. */
    String identity();

    /** The option that says where the store is. It holds no secret. */
    String addressOption();

    String defaultDatabase();

    /** Whether each table has a lake and seams, which a catalog shows as tables of their own. */
    boolean hasSeams();

    StoredTable open(TableLocation table);

    /** The names of a database's tables. One that does not exist is refused. */
    List<String> tables(String database);

    /**
     * The store's own Flink connector. It is given the options of lakes that Lakeseam does not
     * read.
     */
    OfficialConnector official(Map<String, String> otherLakes);

    /** What Lakeseam makes of that connector's options. */
    OptionRules optionRules();
}
