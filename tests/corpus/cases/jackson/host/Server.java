package host;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.type.TypeFactory;
import harness.Host;

public class Server extends Host {
    public static ObjectMapper mapper = new ObjectMapper();

    @Override
    protected void release(String pin) {
        if (pin.equals("serializers")) {
            mapper = new ObjectMapper();
        } else {
            TypeFactory.defaultInstance().clearCache();
        }
    }
}
