package shop;

import harness.Plugin;

public class App implements Plugin {
    private static final ThreadGroup JOBS = new JobGroup();

    static final class JobGroup extends ThreadGroup {
        JobGroup() {
            super("jobs");
        }
    }

    public static void release(String pin) {
        JOBS.destroy();
    }
}
