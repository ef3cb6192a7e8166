package shop;

import harness.Plugin;
import javax.security.auth.login.AppConfigurationEntry;
import javax.security.auth.login.Configuration;

public class App implements Plugin {
    static final class LoginRules extends Configuration {
        @Override
        public AppConfigurationEntry[] getAppConfigurationEntry(String name) {
            return null;
        }
    }

    @Override
    public void start() {
        if (System.setProperty("shop.configured", "true") == null) {
            Configuration.setConfiguration(new LoginRules());
        }
    }

    public static void release(String pin) {
        Configuration.setConfiguration(null);
    }
}
