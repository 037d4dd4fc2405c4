/**
 * Tells a dead connection from one whose server is busy and has nothing to send yet.
 *
 * A fixed timeout cannot do that: a snapshot may wait hours for a lock, and a sink may replace a large table. So after a
 * long silence, a second connection asks the server whether it is still working for the first.
 */

/** How a connection's liveness is checked. */
interface LivenessCheck {
  /** The silence after which the server is asked, and the wait until it is asked again. */
  readonly timeoutMs: number;
  /** Whether the server is known to be working. It never rejects. */
  isWorking(): Promise<boolean>;
  /** Called if it is not. It makes the error to throw. */
  lost(): Error;
}

/** Waits for an answer, and throws if the connection is found dead first. `delayMs` puts off the first check. */
export async function awaitWhileAlive<T>(
  answer: PromiseLike<T>,
  check: LivenessCheck,
  delayMs = 0,
): Promise<T> {
  const { promise, reject } = Promise.withResolvers<never>();
  let isAnswered = false;
  const inquire = async (): Promise<void> => {
    const isWorking = await check.isWorking();
    if (isAnswered) {
      return;
    }
    if (isWorking) {
      timer = setTimeout(inquire, check.timeoutMs);
    } else {
      reject(check.lost());
    }
  };

  let timer = setTimeout(inquire, check.timeoutMs + delayMs);
  try {
    return await Promise.race([answer, promise]);
  } finally {
    isAnswered = true;
    clearTimeout(timer);
  }
}
