/** The log has a change that cannot be applied to one table, which so needs a snapshot. The message says why. */
export class Gap extends Error {}
