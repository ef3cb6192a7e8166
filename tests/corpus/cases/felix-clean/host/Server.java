package host;

import harness.OsgiHost;

public class Server extends OsgiHost {}
