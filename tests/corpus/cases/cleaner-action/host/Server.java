package host;

import harness.Host;
import java.lang.ref.Cleaner;

public class Server extends Host {
    public static final Cleaner CLEANER = Cleaner.create();
}
