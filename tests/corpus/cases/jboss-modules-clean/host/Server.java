package host;

import harness.JBossModulesHost;

public class Server extends JBossModulesHost {}
