package shop;

import harness.Plugin;
import java.io.File;
import java.util.Locale;
import javax.imageio.spi.IIORegistry;
import javax.imageio.spi.ImageInputStreamSpi;
import javax.imageio.stream.ImageInputStream;

public class App implements Plugin {
    private static final ImageInputStreamSpi PROVIDER = new BlobStreams();

    static final class BlobStreams extends ImageInputStreamSpi {
        @Override
        public ImageInputStream createInputStreamInstance(Object input, boolean cache, File in) {
            return null;
        }

        @Override
        public String getDescription(Locale locale) {
            return "images stored as blobs";
        }
    }

    @Override
    public void start() {
        IIORegistry.getDefaultInstance().registerServiceProvider(PROVIDER);
    }

    public static void release(String pin) {
        IIORegistry.getDefaultInstance().deregisterServiceProvider(PROVIDER);
    }
}
