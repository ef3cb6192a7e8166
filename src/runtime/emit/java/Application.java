package harness;

/** An app's main class. */
public interface Application {
    void deploy(Generation generation);

    void request(Generation generation);

    void undeploy(Generation generation);

    /** DriverManager allows this only to code that can see the driver. */
    void deregisterDrivers() throws Exception;
}
