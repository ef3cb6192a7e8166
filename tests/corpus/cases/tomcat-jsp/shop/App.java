package shop;

public class App {
    public static String greeting() {
        return "welcome";
    }
}
