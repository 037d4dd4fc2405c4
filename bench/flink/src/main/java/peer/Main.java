package peer;

/** Runs the job that its argument names on a cluster inside this process. Parameters come from the environment. */
public final class Main {
  public static void main(String[] arguments) {
    try {
      switch (arguments[0]) {
        case "live-join" -> OrderJobs.liveJoin(new Engine());
        case "tumbling-join" -> OrderJobs.tumblingJoin(new Engine());
        case "capture" -> OrderJobs.capture(new Engine());
        case "nexmark" -> NexmarkJob.run(new Engine());
        case "launch" -> LaunchJob.run();
        default -> throw new IllegalArgumentException("There is no job named " + arguments[0]);
      }
      // The results are committed, so the cluster's orderly shutdown is kept off the clock.
      Runtime.getRuntime().halt(0);
    } catch (Throwable failure) {
      failure.printStackTrace();
      Runtime.getRuntime().halt(1);
    }
  }

  static String param(String name) {
    return param(name, null);
  }

  static String param(String name, String fallback) {
    String value = System.getenv().getOrDefault(name, fallback);
    if (value == null) {
      throw new IllegalArgumentException("Set the environment variable " + name);
    }
    return value;
  }

  static int number(String name) {
    return Integer.parseInt(param(name));
  }
}
