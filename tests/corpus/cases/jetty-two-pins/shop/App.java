package shop;

import java.io.IOException;
import javax.servlet.http.HttpServlet;
import javax.servlet.http.HttpServletRequest;
import javax.servlet.http.HttpServletResponse;

public class App extends HttpServlet {
    private static final Thread HOOK = new FlushOnExit();

    static final class FlushOnExit extends Thread {}

    @Override
    public void init() {
        Runtime.getRuntime().addShutdownHook(HOOK);
        log("driver registered: " + org.postgresql.Driver.isRegistered());
    }

    @Override
    protected void doGet(HttpServletRequest request, HttpServletResponse response)
            throws IOException {
        response.getWriter().println("welcome");
    }

    public static void release(String pin) throws Exception {
        if (pin.equals("hook")) {
            Runtime.getRuntime().removeShutdownHook(HOOK);
        } else {
            org.postgresql.Driver.deregister();
        }
    }
}
