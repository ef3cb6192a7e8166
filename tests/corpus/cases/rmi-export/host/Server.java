package host;

import harness.Host;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.rmi.Remote;
import java.rmi.RemoteException;
import java.rmi.server.RMIServerSocketFactory;
import java.rmi.server.UnicastRemoteObject;

public class Server extends Host implements Remote {
    private static final RMIServerSocketFactory LOOPBACK_ONLY =
            port -> new ServerSocket(port, 1, InetAddress.getLoopbackAddress());

    public static void export(Remote object) throws RemoteException {
        UnicastRemoteObject.exportObject(object, 0, null, LOOPBACK_ONLY);
    }

    /** Starts RMI's threads, so that they inherit nothing from an app. */
    @Override
    protected void boot() throws RemoteException {
        export(this);
    }
}
