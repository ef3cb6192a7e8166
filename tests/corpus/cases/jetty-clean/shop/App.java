package shop;

import java.io.IOException;
import javax.servlet.http.HttpServlet;
import javax.servlet.http.HttpServletRequest;
import javax.servlet.http.HttpServletResponse;

public class App extends HttpServlet {
    private static final ThreadLocal<RequestContext> CURRENT = new ThreadLocal<>();

    static final class RequestContext {}

    @Override
    protected void doGet(HttpServletRequest request, HttpServletResponse response)
            throws IOException {
        CURRENT.set(new RequestContext());
        try {
            response.getWriter().println("welcome");
        } finally {
            CURRENT.remove();
        }
    }
}
