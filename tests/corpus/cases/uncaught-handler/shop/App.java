package shop;

import harness.Plugin;

public class App implements Plugin {
    static final class CrashReporter implements Thread.UncaughtExceptionHandler {
        private final Thread.UncaughtExceptionHandler previous =
                Thread.getDefaultUncaughtExceptionHandler();

        @Override
        public void uncaughtException(Thread thread, Throwable failure) {
            if (previous != null) {
                previous.uncaughtException(thread, failure);
            }
        }
    }

    @Override
    public void start() {
        Thread.setDefaultUncaughtExceptionHandler(new CrashReporter());
    }

    public static void release(String pin) {
        Thread.setDefaultUncaughtExceptionHandler(null);
    }
}
