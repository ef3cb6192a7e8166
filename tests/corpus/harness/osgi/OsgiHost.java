package harness;

import java.io.File;
import java.util.Collections;
import java.util.HashMap;
import java.util.Map;
import java.util.ServiceLoader;
import java.util.concurrent.CountDownLatch;
import org.osgi.framework.Bundle;
import org.osgi.framework.Constants;
import org.osgi.framework.launch.Framework;
import org.osgi.framework.launch.FrameworkFactory;
import org.osgi.framework.wiring.BundleWiring;
import org.osgi.framework.wiring.FrameworkWiring;

/** The OSGi framework on the class path: a new generation is a bundle update and a refresh. */
public class OsgiHost extends Host {
    private Framework framework;
    private Bundle shop;

    @Override
    protected void boot() throws Exception {
        Map<String, String> settings = new HashMap<>();
        settings.put(Constants.FRAMEWORK_STORAGE, new File("bundles").getAbsolutePath());
        settings.put(Constants.FRAMEWORK_STORAGE_CLEAN, "onFirstInit");
        settings.put(Constants.FRAMEWORK_SYSTEMPACKAGES, "org.osgi.framework,host");
        settings.put("felix.service.urlhandlers", "false");
        framework = ServiceLoader.load(FrameworkFactory.class).iterator().next()
                .newFramework(settings);
        framework.start();
    }

    @Override
    protected ClassLoader deploy() throws Exception {
        if (shop == null) {
            String location = new File("apps/shop/shop.jar").toURI().toString();
            shop = framework.getBundleContext().installBundle(location);
        } else {
            shop.update();
            CountDownLatch refreshed = new CountDownLatch(1);
            framework.adapt(FrameworkWiring.class)
                    .refreshBundles(Collections.singleton(shop), event -> refreshed.countDown());
            refreshed.await();
        }
        shop.start();
        return shop.adapt(BundleWiring.class).getClassLoader();
    }

    @Override
    protected void undeploy() throws Exception {
        shop.stop();
    }
}
