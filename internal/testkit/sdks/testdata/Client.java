import java.net.HttpURLConnection;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;

/** Posts its second argument to the address in its first, with each of Java's two clients. */
public class Client {
  public static void main(String[] args) throws Exception {
    var url = URI.create(args[0]);
    var request = HttpRequest.newBuilder(url).POST(HttpRequest.BodyPublishers.ofString(args[1])).build();
    System.out.println(HttpClient.newHttpClient().send(request, HttpResponse.BodyHandlers.ofString()).body());

    var connection = (HttpURLConnection) url.toURL().openConnection();
    connection.setDoOutput(true);
    connection.getOutputStream().write(args[1].getBytes());
    connection.getInputStream().transferTo(System.out);
  }
}
