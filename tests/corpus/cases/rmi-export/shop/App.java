package shop;

import harness.Plugin;
import host.Server;
import java.rmi.Remote;
import java.rmi.RemoteException;
import java.rmi.server.UnicastRemoteObject;

public class App implements Plugin {
    private static final Remote SERVICE = new StockService();

    static final class StockService implements Remote {}

    @Override
    public void start() throws RemoteException {
        Server.export(SERVICE);
    }

    public static void release(String pin) throws RemoteException {
        UnicastRemoteObject.unexportObject(SERVICE, true);
    }
}
