package shop;

import harness.Plugin;

public class App implements Plugin {
    private static final Spool SPOOL = new Spool();

    static final class Spool {
        private boolean open = true;

        @Override
        protected void finalize() {
            open = false;
        }
    }
}
