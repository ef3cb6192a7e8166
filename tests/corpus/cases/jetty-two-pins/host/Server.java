package host;

import harness.JettyHost;

public class Server extends JettyHost {}
