package harness;

import java.io.File;
import java.io.IOException;
import java.util.Set;
import java.util.jar.JarFile;
import org.jboss.modules.DependencySpec;
import org.jboss.modules.ModuleLoadException;
import org.jboss.modules.ModuleLoader;
import org.jboss.modules.ModuleSpec;
import org.jboss.modules.ResourceLoaderSpec;
import org.jboss.modules.ResourceLoaders;

/** JBoss Modules: a new generation is the module unloaded and then loaded under the same name. */
public class JBossModulesHost extends Host {
    private final Deployments deployments = new Deployments();

    private static final class Deployments extends ModuleLoader {
        @Override
        protected ModuleSpec findModule(String name) throws ModuleLoadException {
            try {
                JarFile jar = new JarFile("apps/" + name + "/" + name + ".jar");
                return ModuleSpec.build(name)
                        .addResourceRoot(ResourceLoaderSpec.createResourceLoaderSpec(
                                ResourceLoaders.createJarResourceLoader(jar)))
                        .addDependency(DependencySpec.createSystemDependencySpec(
                                Set.of("harness", "host")))
                        .addDependency(DependencySpec.OWN_DEPENDENCY)
                        .create();
            } catch (IOException e) {
                throw new ModuleLoadException(e);
            }
        }

        void unload(String name) {
            unloadModuleLocal(name, findLoadedModuleLocal(name));
        }
    }

    @Override
    protected ClassLoader newLoader(String app, File[] jars) throws ModuleLoadException {
        return deployments.loadModule(app).getClassLoader();
    }

    @Override
    protected void undeploy() throws Exception {
        super.undeploy();
        deployments.unload("shop");
    }
}
