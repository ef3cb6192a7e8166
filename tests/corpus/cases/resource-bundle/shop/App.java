package shop;

import harness.Plugin;
import java.util.ListResourceBundle;
import java.util.ResourceBundle;

public class App implements Plugin {
    public static final class Labels extends ListResourceBundle {
        @Override
        protected Object[][] getContents() {
            return new Object[][] {{"greeting", "welcome"}};
        }
    }

    @Override
    public void start() {
        ResourceBundle.getBundle(Labels.class.getName());
    }
}
