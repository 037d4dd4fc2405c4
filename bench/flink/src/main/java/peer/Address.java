package peer;

import java.net.URI;

/** The parts of a `postgres://` URL. */
record Address(String host, int port, String database, String user, String password) {
  static Address of(String url) {
    URI uri = URI.create(url);
    String[] login = uri.getUserInfo().split(":", 2);
    return new Address(uri.getHost(), uri.getPort(), uri.getPath().substring(1), login[0], login[1]);
  }
}
