package io.lakeseam.e2e.support;

import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.logging.log4j.LogManager;
import org.apache.logging.log4j.core.LogEvent;
import org.apache.logging.log4j.core.Logger;
import org.apache.logging.log4j.core.appender.AbstractAppender;
import org.apache.logging.log4j.core.config.Property;

/** Collects the warnings that this JVM logs while it is open. */
public final class Warnings extends AbstractAppender implements AutoCloseable {
    private final Logger root = (Logger) LogManager.getRootLogger();
    private final List<String> lines = new CopyOnWriteArrayList<>();

    public Warnings() {
        super("warnings", null, null, true, Property.EMPTY_ARRAY);
        start();
        root.addAppender(this);
    }

    @Override
    public void append(LogEvent event) {
        lines.add(event.getLoggerName() + ": " + event.getMessage().getFormattedMessage());
    }

    /** Each as its logger's name and its message. */
    public List<String> lines() {
        return lines;
    }

    @Override
    public void close() {
        root.removeAppender(this);
    }
}
