package io.lakeseam.flink.paimon.bookmark;

import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.io.Serializable;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.types.StringValue;

/** What one commit does to a bookmark: it sets a new position, or it forgets the name. */
@Internal
public final class BookmarkMove implements Serializable {
    private static final long serialVersionUID = 1L;

    final String name;

    /** The id of the position that the rows were read from. Null if the whole table was read. */
    final @Nullable String fromId;

    /** Null to forget the name, whatever its position. */
    final @Nullable Bookmark to;

    private BookmarkMove(String name, @Nullable String fromId, @Nullable Bookmark to) {
        this.name = name;
        this.fromId = fromId;
        this.to = to;
    }

    public static BookmarkMove between(@Nullable Bookmark from, Bookmark to) {
        return new BookmarkMove(to.name, from == null ? null : from.id, to);
    }

    public static BookmarkMove forgetting(String name) {
        return new BookmarkMove(name, null, null);
    }

    public void writeTo(DataOutput out) throws IOException {
        StringValue.writeString(name, out);
        StringValue.writeString(fromId, out);
        StringValue.writeString(to == null ? null : to.toJson().toString(), out);
    }

    public static BookmarkMove readFrom(DataInput in) throws IOException {
        String name = StringValue.readString(in);
        String fromId = StringValue.readString(in);
        String to = StringValue.readString(in);
        return new BookmarkMove(
                name, fromId, to == null ? null : Bookmark.fromJson(Bookmarks.JSON.readTree(to)));
    }
}
