package shop;

import harness.Plugin;
import harness.Threads;

public class App implements Plugin {
    static final class Indexer extends Thread {
        Indexer() {
            super("search-indexer");
            setContextClassLoader(null);
        }

        @Override
        public void run() {
            Threads.idle();
        }
    }

    @Override
    public void start() {
        new Indexer().start();
    }

    public static void release(String pin) throws InterruptedException {
        Threads.end("search-indexer");
    }
}
