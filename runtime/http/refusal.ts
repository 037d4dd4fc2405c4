const STATUS = {
  invalid: 400,
  unauthorized: 401,
  missing: 404,
  conflict: 409,
  tooLarge: 413,
} as const;

/** Why a request is not carried out. The message is sent to the client. */
export class Refusal extends Error {
  override readonly name = "Refusal";
  readonly status: (typeof STATUS)[keyof typeof STATUS];

  constructor(reason: keyof typeof STATUS, message: string) {
    super(message);
    this.status = STATUS[reason];
  }
}

/** The refusal for an id that no job has. */
export function noSuchJob(): Refusal {
  return new Refusal("missing", "There is no job with this id. GET /jobs lists them.");
}
