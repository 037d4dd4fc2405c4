// Written by `bun run format` from runtime/.
/// <reference lib="esnext.disposable" />
import * as v from "valibot";
/**
 * Identifies one version of one row of a table, so that a retraction finds it without comparing values. A
 * row's first version is a unique number, and later or derived versions are strings built from it by
 * `version.ts`.
 */
export type Version = number | string;
/** A change adds a row version or retracts it. */
type Weight = 1 | -1;
/** The time of an event that has no event time. */
export declare const NO_TIME: number;
/**
 * Sends one change downstream. A table's change has a version and a weight, and a stream's event has neither.
 * The receiver keeps `row`, so the caller must not modify it afterwards. An operator may pass it still
 * encoded.
 */
type Emit<V = Version> = (row: unknown, time: number, version?: V, weight?: Weight) => void;
/**
 * A long-running computation, written as a generator. It yields whenever `Scheduler.shouldYield` returns true, and its
 * task resumes it later. That keeps one hot key from filling memory or starving the thread's other work.
 */
export type Coroutine = Iterable<void>;
/** Tells a `Coroutine` when to yield: under back-pressure from its output, or when its time slice is used up. */
export interface Scheduler {
  shouldYield(): boolean;
}
/** The net change to one row in one epoch, as sinks see it. Every event of a stream is a `"c"`. */
export type RowChange<T = unknown> = {
  readonly op: "c";
  readonly before: null;
  readonly after: T;
} | {
  readonly op: "u";
  readonly before: T;
  readonly after: T;
} | {
  readonly op: "d";
  readonly before: T;
  readonly after: null;
};
/** The weights fetched from a server for one collation. They are plain data, and are stored in the job's state. */
export interface CollationWeights {
  /** PAD SPACE: the shorter of two texts is compared as if spaces followed it. */
  readonly padsSpace: boolean;
  /** The same for the levels after the first, which MariaDB pads even under NO PAD. */
  readonly padsLaterLevels: boolean;
  /** The `LevelWeights` of each level, as deflated JSON in base64. */
  readonly levels: string;
}
/** Consecutive code points whose weights are the same, except that the last weight grows by `step` each time. */
export type WeightRun = readonly [first: number, count: number, step: number, weights: readonly number[]];
/** Several characters that are weighed as one, such as a letter and its combining accent. */
type Contraction = readonly [text: string, weights: readonly number[]];
/** The weights of one level of a collation, such as the level that compares letters or the one that compares accents. */
export interface LevelWeights {
  /** In code point order. A character that is in no run is missing from the character set. */
  readonly runs: readonly WeightRun[];
  readonly contractions: readonly Contraction[];
}
/** How many code points Unicode has. */
export declare const CODE_POINTS = 1114112;
/** Compresses a collation's levels for storage. */
export declare function packWeights(levels: readonly LevelWeights[], padsSpace: boolean, padsLaterLevels?: boolean): CollationWeights;
/** A level in which each character's weight is its own code point, or that of its replacement. */
export declare function codePointLevel(replacements?: ReadonlyMap<number, number>): LevelWeights;
/** Appends a run, merging it into the last one if it continues that run. */
export declare function appendRun(runs: WeightRun[], run: WeightRun): void;
/** Appends to `output` the weights of one code point of a run. */
export declare function weighInRun(run: WeightRun, codePoint: number, output: number[]): void;
/** Whether two lists of weights are equal, so that their texts compare as equal at that level. */
export declare function sameWeights(a: readonly number[], b: readonly number[]): boolean;
/** The weights of every collation that a job uses, keyed by `CollationName.id`. */
type Collations = Readonly<Record<string, CollationWeights>>;
/** Compares text as a server does under one collation. */
export interface Collation {
  /** Two texts have the same key exactly if the server's `=` holds. A key is well-formed and never starts with NUL. */
  key(text: string): string;
  /** Orders as the server's `<` does. Zero exactly if the keys are equal. */
  compare(a: string, b: string): number;
}
/** The collation that has these weights. It is built once for each `weights` object. */
export declare function collationOf(weights: CollationWeights): Collation;
/** The servers whose types are known. MariaDB counts as MySQL. */
type Engine = "postgres" | "mysql";
/** Groups of types that compare by the same rules. `other` covers every type that livejoin only passes through. */
type TypeFamily = "integer" | "decimal" | "float" | "money" | "boolean" | "bits" | "text" | "enum" | "set" | "binary" | "uuid" | "json" | "date" | "time" | "timestamp" | "interval" | "other";
/** The collation of a text column. */
export interface CollationName {
  /** Unique across servers. The collation's weights are stored under this id. */
  readonly id: string;
  /** As the server calls it. */
  readonly name: string;
  /** On MySQL, the character set that it belongs to. */
  readonly characterSet?: string;
  /** On PostgreSQL, whether it is the database's default, which any other collation overrides. */
  readonly isDefault?: boolean;
  /** On PostgreSQL, whether it orders text by code point, as "C" does. */
  readonly ordersByCodePoint?: boolean;
  /** On PostgreSQL, whether texts with different characters can be equal. */
  readonly isNondeterministic?: boolean;
}
/** A field of a composite type, or the type of a range's bounds. */
export interface TypePart {
  readonly type: SqlType;
  readonly array?: boolean;
}
/**
 * A column's type on its server, as plain data. For an array it is the element type, and for a domain the
 * base type. A missing limit means that there is none.
 */
export interface SqlType {
  /** Absent for a value that livejoin computed, such as a count. */
  readonly engine?: Engine;
  readonly family: TypeFamily;
  /** As the server declares it, such as `character varying(20)`. */
  readonly declared: string;
  /** The width of an integer or a float, or the length of a bit string. */
  readonly bits?: number;
  readonly isUnsigned?: boolean;
  /** A decimal's total number of digits. */
  readonly precision?: number;
  /** The digits after the point, of a decimal or of a time's seconds. */
  readonly scale?: number;
  /** The maximum length: characters for text, and bytes for a binary value. */
  readonly length?: number;
  /** CHAR and BINARY, which the server pads to `length`. */
  readonly isPadded?: boolean;
  /** Whether a timestamp or a time has a zone. MySQL's TIMESTAMP does, and its DATETIME does not. */
  readonly hasZone?: boolean;
  /** The members of an enum or a set, in the order of their declaration. */
  readonly labels?: readonly string[];
  readonly collation?: CollationName;
  /** The catalog's name without modifiers, such as `bpchar`, `citext` or `year`. It distinguishes types in a family. */
  readonly name?: string;
  /** MariaDB coerces a few types differently from MySQL. */
  readonly isMariaDb?: boolean;
  /** Set for a PostgreSQL type that is made of `parts`. Its family is `other`. */
  readonly structure?: "composite" | "range" | "multirange";
  readonly parts?: readonly TypePart[];
  /** The values come from columns of several types, as in a UNION ALL, and each keeps its own type's representation. */
  readonly isMixed?: boolean;
  /** The values come from both engines, so `engine` is absent. */
  readonly isCrossEngine?: boolean;
  /** Set if the values come from types with no common type, and so cannot be compared. It is a clause for the error. */
  readonly conflict?: string;
}
/** How to normalize a value, so that equal values get the same key. */
type KeyRule = {
  /** The id of the collation whose weights this rule, or a rule nested in it, needs. */
  readonly collation?: string;
} & ({
  readonly form: PlainKeyForm;
} | DoubleRule |
/** Text or sixteen bytes, read as a UUID. */
{
  readonly form: "uuid";
  readonly isPadded?: boolean;
} |
/** The number that MySQL reads from the start of a text. */
{
  readonly form: "leadingNumber";
  readonly as: "double" | "decimal";
} |
/** The number that MySQL stores for an ENUM or SET. */
{
  readonly form: "enum" | "set";
  readonly labels: readonly string[];
} |
/** A number as a bit string of this length. */
{
  readonly form: "bits";
  readonly length: number;
} |
/** A JSON document. `isRounded` reads the numbers in its text as the option `json: "parsed"` does. */
{
  readonly form: "json";
  readonly isParsed?: boolean;
  readonly isRounded?: boolean;
} | {
  readonly form: "array";
  readonly element: KeyRule;
} | {
  readonly form: Structure;
  readonly parts: readonly KeyRule[];
});
/** A number as the double that the server compares. */
interface DoubleRule {
  readonly form: "double";
  /** A job holds a single-precision value as its shortest decimal, so it must be rounded to a float again. */
  readonly isSingle?: boolean;
  /** The D of a DOUBLE(M,D). A job holds the value rounded to D digits, and the stored double is recomputed from it. */
  readonly storedScale?: number;
  /** The digits after the point to which the double is then rounded. */
  readonly scale?: number;
}
/** The key forms that have no parameters. */
type PlainKeyForm =
/** Unchanged: text equals only itself, and numbers compare by value. */
"value" |
/** Decimal text by its value. */
"decimal" |
/** A boolean as 1 or 0. */
"flag" |
/** An integer, or its text, as PostgreSQL's unsigned `oid`. */
"oid" |
/** Text without its trailing spaces. */
"unpadded" |
/** Text under the rule's `collation`. */
"collated" |
/** Text as its bytes in UTF-8. */
"utf8" |
/** A date or a timestamp as a timestamp in UTC without a zone. */
"timestamp" |
/** A date or a timestamp as epoch milliseconds. */
"millis" |
/** A time with a zone, which is UTC if it has none. */
"zonedTime" |
/** An interval or a time as its duration. */
"duration" |
/** A network address, without its mask if that is a full host mask. */
"address";
/** How values are ordered, for `min`, `max` and a `list`'s `orderBy`. */
type OrderRule = {
  /** The id of the collation whose weights this rule, or a rule nested in it, needs. */
  readonly collation?: string;
} & ({
  readonly form: PlainOrderForm;
} |
/** In declaration order. */
{
  readonly form: "enum" | "set";
  readonly labels: readonly string[];
} | {
  readonly form: "array";
  readonly element: OrderRule;
} | {
  readonly form: Structure;
  readonly parts: readonly OrderRule[];
});
/** The order forms that have no parameters. A name that `PlainKeyForm` also has means the same there. */
type PlainOrderForm =
/** Numbers, booleans and bytes in their natural order, and numeric text by its value. */
"untyped" |
/** Text by code point. */
"text" | "money" | Extract<PlainKeyForm, "decimal" | "unpadded" | "collated" | "timestamp" | "zonedTime" | "duration" | "address">;
/** A PostgreSQL type whose text holds values of other types. */
type Structure = NonNullable<SqlType["structure"]>;
/** A total order on values. */
type Comparator = (a: unknown, b: unknown) => number;
/**
 * How a column's values are represented in a job.
 *
 * `number`, `bigint` and `boolean` are the JavaScript types, and `binary` is a `Uint8Array`. The rest are
 * strings: `decimal` keeps its scale, `timestamp` is ISO text with six fraction digits, and `json` is the
 * server's text.
 */
export type ValueKind = "number" | "bigint" | "decimal" | "boolean" | "text" | "timestamp" | "json" | "binary";
/** One column. The values of an `array` column are arrays, nested to any depth, of `kind`. */
export interface Column {
  readonly name: string;
  readonly kind: ValueKind;
  readonly array?: boolean;
}
/** What is known of a value: its representation in the job and its SQL type. Either may be unknown. */
export interface ValueType {
  readonly kind?: ValueKind | undefined;
  readonly array?: boolean | undefined;
  readonly type?: SqlType | undefined;
}
/** Why a column cannot be read, with the SQL statements that fix it. */
export interface ColumnProblem {
  readonly message: string;
  readonly sql: readonly string[];
}
/** What is known of one column of a table or stream. */
export interface SchemaColumn extends ValueType {
  readonly name: string;
  /** Whether some rows may lack it, as when only some shards of a table have it. */
  readonly isOptional?: boolean | undefined;
  /** Set if the source cannot capture the column, so that no row has it. A job that reads it fails to start. */
  readonly problem?: ColumnProblem | undefined;
}
/** What is known of a table's or stream's rows before any row flows. */
export interface Schema {
  readonly columns: readonly SchemaColumn[];
  /** Whether the rows have no other columns than these. */
  readonly exact: boolean;
  /** The outer joins that the rows came through. Until each has had a match, a missing column is not an error. */
  readonly outerJoins?: readonly string[];
}
/** A row whose columns are read by name. */
export type Row = Record<string, unknown>;
/**
 * The type of a column whose values may have any of these types, as in a UNION ALL. It never throws: types
 * with no common type give one with a `conflict`, which fails only if the column is compared.
 */
export declare function commonType(types: readonly ValueType[]): ValueType;
/** What is observed: whether a column exists, a key's type or length, or whether a join has matched anything. */
type ObservedSubject = readonly [what: "column", operator: string, description: string, outerJoins: readonly string[]] | readonly [what: "key" | "length", operator: string, input: number, part: number] | readonly [what: "match", operator: string];
/** The bits seen for each subject, by the subject's JSON. They are stored with each commit. */
type ObservationNotes = Record<string, number>;
/** Collects one task's observations. */
declare class Observations {
  #private;
  /** A cell whose bits the caller sets as rows pass. */
  watch(subject: ObservedSubject): {
    seen: number;
  };
  /** What was seen since the last call. */
  take(): ObservationNotes;
}
/** An input of a join. An operator with one input has only the left. */
type Side = 0 | 1;
/**
 * How an operator or a sink compares values. The planner derives it from the inputs' types. Stored keys are made
 * under these rules, so a change to them needs a migration of the state.
 */
interface Rules {
  /** For each input, the rule of each part of its key. A part without one is taken as it is. */
  readonly keys: readonly (readonly KeyRule[])[];
  /** Whether the key is one array column, and not a list of parts. */
  readonly isArrayKey?: boolean;
  /** For each aggregate, the order of each value that it ranks. */
  readonly orders?: readonly (readonly OrderRule[])[];
  /** Whether a join stores which pairs passed its `where`, because that may answer differently a second time. */
  readonly keepsMatches?: boolean;
}
/** One column of a `select` that only picks columns: `name: left.field`, or with `?.` and `?? null`. */
interface ProjectedColumn {
  readonly name: string;
  readonly side: Side;
  readonly field: string;
  /** Whether it has `?.`, so that a missing row gives undefined and no error. */
  readonly isOptional: boolean;
  /** Whether it has `?? null`. */
  readonly orNull: boolean;
}
type Projection = readonly ProjectedColumn[];
/** The place of a step, operator or sink in its plan. */
interface NodeContext {
  /** Such as `join-2`. */
  readonly name: string;
  readonly inputs: readonly Schema[];
  readonly rules: Rules;
  readonly collations: Collations;
  /** For a join whose `select` only picks columns. */
  readonly projection?: Projection | undefined;
}
/** What a function needs that reads or produces rows. */
interface RowContext extends NodeContext {
  readonly observations: Observations;
  nextId(): number;
}
/** A column that is compared exactly. Made by `exact`. */
export interface ExactColumn<Name extends string = string> {
  readonly exact: Name;
}
/** Picks a value out of a row: a column, or a function. */
type Selector = string | ExactColumn | ((row: never) => unknown);
/** Reads a value from a row, which may be encoded. A missing value is null. */
type ValueReader = (row: unknown) => unknown;
/**
 * Compares a column exactly, whatever its type and collation: `'ab'` does not equal `'AB'`, and text is ordered
 * by code point. It can be a key, a part of one, or the value of `min`, `max` or `orderBy`.
 *
 * @example
 * users.groupBy(exact("name"), { last: max(exact("email")) });
 */
export declare function exact<const Name extends string>(column: Name): ExactColumn<Name>;
/**
 * Marks a column as decimal text, so that as a key it compares by value: `"5.00"` equals `"5"` and `5`.
 * Only text of no known type needs it, such as a field of JSON.
 *
 * @example
 * quotes.join(limits, { on: [decimal("amount"), decimal("limit")] });
 */
export declare function decimal<Name extends string>(column: Name): (row: Record<Name, string | null>) => never;
/** A value in normalized form: equal values have identical keys, so a `Map` can compare them. */
type Key$1 = string | number | null;
/** The key of one value, or undefined if it cannot be a key. `5` equals `5n`, and text equals only itself. */
export declare function toKey(value: unknown): Key$1 | undefined;
/** The key of decimal text by its value, so that `"5.00"` equals `"5"` and `5`. */
export declare function decimalKey(text: string): Key$1;
/** Combines several keys into one. Text parts are length-prefixed, so different lists give different keys. */
export declare function compositeKey(parts: readonly Key$1[]): Key$1;
/** The running result of one aggregate over one group. */
interface Accumulator {
  /** Adds a value: what `lift` gave for the row `id`, or what another accumulator's `condense` gave. */
  add(value: unknown, id: Version): void;
  result(): unknown;
  /** A partial aggregate: one value that another accumulator can take in place of all that were added here. */
  condense?(): unknown;
}
/** An accumulator that can undo an addition, and whose state is small enough to store whole. */
interface InvertibleAccumulator extends Accumulator {
  /** Adds (weight 1) or retracts (weight −1) what `lift` gave for a row. */
  update(value: unknown, weight: Weight): void;
  /** Its exact state as plain data, from which `start` resumes. */
  save(): unknown;
}
/**
 * An aggregate function that is prepared for one operator. `lift` extracts from a row the plain data that the state
 * keeps, and `start` makes an empty accumulator. `retraction` says how a table's large group gets the result after it
 * has lost a row.
 */
type BoundFunction = {
  readonly lift: ValueReader;
} & ({
  readonly retraction: "inverse";
  start(saved?: unknown): InvertibleAccumulator;
} | {
  readonly retraction: "recomputation";
  start(): Accumulator;
} | {
  /** The group keeps all values in `order`, and the result is at one `end`. */
  readonly retraction: "multiset";
  readonly order: Comparator;
  readonly end: "least" | "greatest";
  /** It is equal for functions that are known to rank the same values in the same order. */
  readonly ranking: string | undefined;
  start(): Accumulator;
});
/** An aggregate function as the plan holds it. */
interface AggregateFunction {
  readonly name: "count" | "sum" | "avg" | "min" | "max" | "list";
  /** The selector of the value that it aggregates, if it has one, followed by those of its `orderBy`. */
  readonly selectors: readonly Selector[];
  /** Prepares the function for one operator. `rules` has the order of each value that the function ranks. */
  bind(context: RowContext, rules: readonly OrderRule[]): BoundFunction;
}
/** What `dec` and the methods of a `Dec` take. */
export type DecInput = string | number | bigint | Dec | null | undefined;
/** `null` if an input of this type may be null. */
type NullOf<Input> = Input extends Dec<infer Text> ? Extract<Text, null> : Input extends null | undefined ? null : never;
/**
 * An exact decimal, from decimal text, a number or a bigint. A row and a sink take it as its text. Null and
 * undefined give a null, which behaves as SQL's does.
 *
 * @example
 * orders.map((order) => ({ id: order.id, total: dec(order.price).times(order.quantity).round(2) }));
 */
export declare function dec<Input extends DecInput>(value: Input): Dec<string | NullOf<Input>>;
/** An exact decimal that never changes. `Text` is what a row holds for it: `string`, or `string | null`. */
export declare class Dec<Text extends string | null = string | null> {
  #private;
  /** The exact sum, with as many fraction digits as the longer of the two. */
  plus<Input extends DecInput>(other: Input): Dec<Text | NullOf<Input>>;
  /** The exact difference, with as many fraction digits as the longer of the two. */
  minus<Input extends DecInput>(other: Input): Dec<Text | NullOf<Input>>;
  /** The exact product, with as many fraction digits as the two have together. */
  times<Input extends DecInput>(other: Input): Dec<Text | NullOf<Input>>;
  /**
   * The quotient, rounded half away from zero to `scale` fraction digits. By default a quotient that ends is exact,
   * and any other keeps at least 16 significant digits, as in PostgreSQL. A divisor of zero throws.
   */
  dividedBy<Input extends DecInput>(divisor: Input, scale?: number): Dec<Text | NullOf<Input>>;
  /** Rounded half away from zero to exactly `scale` fraction digits. `-2` rounds to hundreds. */
  round(scale?: number): Dec<Text>;
  /** With the opposite sign. */
  negated(): Dec<Text>;
  /** Without its sign. */
  abs(): Dec<Text>;
  /** SQL's `=`: `"5.00"` equals `5`. Like every comparison, it is false if either side is null. */
  eq(other: DecInput): boolean;
  /** SQL's `<>`. False if either side is null. */
  ne(other: DecInput): boolean;
  /** SQL's `<`. False if either side is null. */
  lt(other: DecInput): boolean;
  /** SQL's `<=`. False if either side is null. */
  lte(other: DecInput): boolean;
  /** SQL's `>`. False if either side is null. */
  gt(other: DecInput): boolean;
  /** SQL's `>=`. False if either side is null. */
  gte(other: DecInput): boolean;
  /** The nearest number, which is exact to about 15 digits. Null for a null. */
  toNumber(): number | Extract<Text, null>;
  /** Its text, as a database prints it. A null gives `"null"`. */
  toString(): string;
  /** What a row holds for it: its text, or null. */
  toJSON(): Text;
  /** Allows use in a template string. Any operator throws, since it would concatenate text or lose precision. */
  [Symbol.toPrimitive](hint: string): string;
}
/**
 * `T` as a row holds it: each `Dec` in it is a `string`, or `string | null` if it may be null. A type that holds
 * no `Dec` stays as it is.
 */
export type Settled<T> = [T] extends [never] ? T : {
  kept: T;
  replaced: Replaced<T>;
}[Treatment<T>];
/** Whether `T` needs replacing. For an unresolved type parameter `Known` is `unknown`, which gives "kept". */
type Treatment<T> = [T] extends [infer Known] ? {
  found: true;
} extends {
  found: FindDec<Known, []>;
} ? "replaced" : "kept" : never;
/** Distributes over a union, so that each member is handled separately. */
type Replaced<T> = T extends Dec<infer Text> ? Text : {
  kept: T;
  replaced: { [Key in keyof T]: Settled<T[Key]>; };
}[Treatment<T>];
/** Objects whose members are not searched. */
type Opaque = Date | ArrayBufferView | ((...args: never[]) => unknown);
/** The search ends at this depth, since a type may contain itself. */
type Deepest = 8;
/** `true` if `T` holds a `Dec`, and otherwise `never`. `Path` has an item for each level above. */
type FindDec<T, Path extends unknown[]> = unknown extends T ? never : T extends Dec ? true : Path["length"] extends Deepest ? never : T extends Opaque ? never : T extends readonly unknown[] ? FindDec<T[number], [...Path, unknown]> : T extends object ? { [Key in keyof T]-?: FindDec<T[Key], [...Path, unknown]>; }[keyof T] : never;
/** `r` is a snapshot's row; `c`, `u` and `d` are an insert, an update and a delete. */
export type ChangeOperation = "r" | "c" | "u" | "d";
/** An event of `table.changes()`: the row (for a delete, the old row), with the operation and its time. */
export type FlatEvent<T> = T & {
  op: ChangeOperation;
  ts_ms: number;
};
/** An event of `table.envelopes()`, in Debezium's form. */
export interface Envelope<T> {
  before: T | null;
  after: T | null;
  /** Where the change was read: `connector`, `db`, `schema`, `table`, `snapshot`, `ts_ms` and the position. */
  source: Record<string, unknown>;
  op: ChangeOperation;
  ts_ms: number;
  /** Null for a snapshot's row. */
  transaction: {
    id: string;
    total_order: number;
    data_collection_order: number;
  } | null;
}
/** The ways to read a table as events. */
type EventView = "changes" | "envelopes";
/** Which rows without a match still give a result. */
type PairType = "inner" | "left" | "right" | "full";
/** `semi` keeps the left rows that have a match, and `anti` those that have none. */
type TableJoinType = PairType | "semi" | "anti";
/** The option that every step takes. */
interface Named {
  /**
   * Names the step in messages, on the page and in the state, in place of one such as `join-2`. Changing it is a change
   * to the plan.
   */
  readonly name?: string;
}
/** The name of a column of `T`. */
type ColumnOf<T> = T extends object ? keyof T & string : never;
/** A column of `T`: its name, or `exact(name)`. */
type ColumnRef<T> = ColumnOf<T> | ExactColumn<ColumnOf<T>>;
type NameOf<Column> = Column extends ExactColumn<infer Name> ? Name : Column;
/** A column, or a function of the row. */
type ValueOf<T> = ColumnRef<T> | ((row: T) => unknown);
/** A column, a list of columns, or a function that gives a value or a list of values. */
type KeyOf<T> = ValueOf<T> | readonly ColumnRef<T>[];
/** The type of what `K` picks from `T`. */
type Picked<T, K> = K extends ((row: never) => infer Value) ? Settled<Value> : K extends readonly unknown[] ? { [Part in keyof K]: T[NameOf<K[Part]> & keyof T]; } : T[NameOf<K> & keyof T];
type KeyClass<Value> = unknown extends Value ? unknown : Value extends readonly [infer Only] ? KeyClass<Only> : Value extends readonly unknown[] ? { readonly [Part in keyof Value]: KeyClass<Value[Part]>; } : Value extends number | bigint | Date ? number : Value extends string ? string : Value extends boolean ? boolean : NonNullable<Value>;
type Comparable<Left, Right> = [Left] extends [Right] ? true : [Right] extends [Left] ? true : false;
/** A join's two keys. They must be able to be equal: numbers with numbers, text with text. */
type On<L, LeftKey, R, RightKey> = readonly [LeftKey, RightKey] & NoInfer<Comparable<KeyClass<Picked<L, LeftKey>>, KeyClass<Picked<R, RightKey>>> extends true ? unknown : {
  readonly error: "these keys have different types and can never be equal";
}>;
/** The left row that `select` gets. */
type LeftOf<L, Type extends TableJoinType> = Type extends "right" | "full" ? L | null : L;
/** The right row that `select` gets. */
type RightOf<R, Type extends TableJoinType> = Type extends "semi" | "anti" ? null : Type extends "left" | "full" ? R | null : R;
type Missing<T> = { [Name in keyof T]?: T[Name] | null; };
/** A join's result where it has no `select`. */
type Merged<L, R, Type extends TableJoinType> = Type extends "semi" | "anti" ? L : (Type extends "right" | "full" ? Missing<L> : L) & (Type extends "left" | "full" ? Missing<R> : R);
/** The options that every join has. */
interface JoinOptions<L, LeftKey, R, RightKey, Type extends TableJoinType, Result> extends Named {
  /** The left key and the right key. Columns compare as their SQL types do, and null matches nothing. */
  readonly on: On<L, LeftKey, R, RightKey>;
  /** `"inner"` by default. */
  readonly type?: Type;
  /** Builds a result. A missing side is null. Without it, the two rows are merged. */
  readonly select?: (left: LeftOf<L, NoInfer<Type>>, right: RightOf<R, NoInfer<Type>>) => Result;
}
/** The columns that a `groupBy` key adds to its result. */
type KeyColumns<T, K> = K extends ((row: never) => infer Value) ? Value extends Record<string, unknown> ? Settled<Value> : {
  key: Settled<Value>;
} : Pick<T, NameOf<K extends readonly (infer Column)[] ? Column : K> & keyof T>;
/** One column of a `groupBy`'s result, computed from rows of type `T`. */
interface Aggregate<T, Result> {
  readonly definition: AggregateFunction;
  /** Never set. It only carries the row and result types for the compiler. */
  readonly types?: (row: T) => Result;
}
/** The aggregates of a `groupBy`, by the name of their column. */
type Aggregates<T> = Readonly<Record<string, Aggregate<T, unknown>>>;
/** The columns that aggregates give. */
type Aggregated<A> = { -readonly [Name in keyof A]: A[Name] extends Aggregate<never, infer Result> ? Result : never; };
/** The number of rows, or of rows where `value` is not null. */
export declare function count<T>(value?: NoInfer<ValueOf<T>>): Aggregate<T, number>;
/** The sum, in the form of its terms. Sums of decimal text and of bigints are exact. */
export declare function sum<T, const V extends ValueOf<T>>(value: V): Aggregate<T, Picked<T, V>>;
/** The mean, as a number. */
export declare function avg<T, const V extends ValueOf<T>>(value: V): Aggregate<T, number | Extract<Picked<T, V>, null>>;
/** The least value. */
export declare function min<T, const V extends ValueOf<T>>(value: V): Aggregate<T, Picked<T, V>>;
/** The greatest value. */
export declare function max<T, const V extends ValueOf<T>>(value: V): Aggregate<T, Picked<T, V>>;
/**
 * All values as an array. Without `orderBy` their order is not defined.
 *
 * @example
 * items.groupBy("order_id", { skus: list((item) => item.sku, { orderBy: "line" }) });
 */
export declare function list<T, const V extends ValueOf<T>>(value: V, options?: {
  readonly orderBy?: NoInfer<KeyOf<T>>;
  readonly descending?: boolean;
}): Aggregate<T, Picked<T, V>[]>;
/**
 * What a failure means for the job.
 *
 * - `settings`: the user must change a flag, a URL or a server. Exit status 2.
 * - `transient`: a lost connection or a dead thread. Retried with back-off.
 * - `fatal`: would happen again on a retry. Exit status 1, with all state kept.
 */
export type ErrorKind = "settings" | "transient" | "fatal";
/** What a failure may carry beside its message. */
interface JobErrorOptions extends ErrorOptions {
  readonly sql?: readonly string[] | undefined;
}
/** A failure whose message says what happened, where, and what to do. It is shown without a stack. */
export declare class JobError extends Error {
  readonly name = "JobError";
  readonly kind: ErrorKind;
  /** The statements that fix the problem when an administrator runs them, without their semicolons. */
  readonly sql: readonly string[];
  constructor(kind: ErrorKind, message: string, options?: JobErrorOptions);
}
/** The message of whatever was thrown. */
export declare function messageOf(error: unknown): string;
/** The message of what a job's own code threw, with the line of that code. */
export declare function describeThrown(error: unknown): string;
/** Whether trying again may help. */
export declare function isTransient(error: unknown): error is JobError;
/**
 * A source's keyed state. Its changes commit together with the source's position, so after a restart the two always
 * agree. A collection may be larger than memory. Values are plain data and never null, and are copied in and out.
 *
 * Opening a name again gives the same collection. The name "splits" is the runtime's own.
 */
export interface SourceStore {
  /** Opens a collection with one value for each key, with what was committed under its name. */
  values<Value>(name: string): KeyedValues<Value>;
  /** Opens a collection with a map for each key, with what was committed under its name. */
  maps<Value>(name: string): KeyedMaps<number | string, Value>;
  /** Makes an empty index from a key to a set of keys. It is never committed, and `release` frees its space. */
  temporaryIndex(): KeyedMaps<Key$1, null> & {
    release(): void;
  };
  /** Removes a collection for good. */
  drop(name: string): void;
  /** A number that nothing in the job has been given before. It grows with each call. */
  nextId(): number;
}
/** One value for each key, like Flink's `ValueState`. */
export interface KeyedValues<Value> {
  readonly size: number;
  get(key: Key$1): Value | undefined;
  set(key: Key$1, value: Value): void;
  delete(key: Key$1): void;
  /** Entries may be changed or deleted while they are being listed. */
  entries(): Iterable<[Key$1, Value]>;
  /** Like `entries`, and much quicker. Nothing may be changed, and no epoch may end, until it has been read to its end. */
  scan(): Iterable<[Key$1, Value]>;
}
/** A map from ids to values for each key, like Flink's `MapState`. */
export interface KeyedMaps<Id, Value> {
  set(key: Key$1, id: Id, value: Value): void;
  delete(key: Key$1, id: Id): void;
  /** The entries of one key. They may be changed or deleted while they are being listed. */
  of(key: Key$1): IteratorObject<{
    readonly id: Id;
    readonly value: Value;
  }>;
}
/** Identifies a job to a connector. Derive default names, such as a slot's, from it, so that two jobs never collide. */
export interface JobIdentity {
  readonly name: string;
  /** 32 random hex digits, made with the state folder and kept through rebuilds. */
  readonly stateId: string;
}
/** What the definitions of sources and sinks have in common. */
export interface Endpoint {
  /** Names it in messages. Holds no password. */
  readonly name: string;
  /** Identifies what is read or written. Endpoints with one address share a thread. It is never shown or stored. */
  address(): string;
  /** The URL and options as the job gave them. A job parameter whose value appears here may change between runs. */
  readonly connectionSettings: string;
  /** The database in which an administrator should run the SQL that its errors suggest. Holds no password. */
  place?(): string;
  /** For a sink: describes what it writes, so that a source of the same connector can avoid reading that back. */
  target?(): unknown;
  /** Whether it is tied to the machine that runs the job, as a file is. A cluster cannot move it to another. */
  readonly local?: boolean;
}
/** One table or stream that a job reads from a source. */
export interface SourceRead<Request> {
  /** As it was given to `sourceTable` or `sourceStream`. */
  readonly request: Request;
  /** Present if the job reads a table's log as events. */
  readonly view: EventView | undefined;
  /** Whether an operator, such as an as-of join, depends on the table's past rows and not only on the current ones. */
  readonly historical: boolean;
  /** Whether an operator needs all of its rows before any others. A finite source should then emit them in `start`. */
  readonly awaited: boolean;
  /** The name of a sink that its rows reach and that promises exactly once, if there is one. */
  readonly exactlyOnceSink?: string | undefined;
}
/** What a job does with the columns of one read. The planner derives it from the schemas that `check` gave. */
export interface ColumnUse {
  /** The columns that rows must carry, as far as their table has them. Undefined for all. */
  readonly projection: readonly string[] | undefined;
  /**
   * The plan depends on these columns. If one of them comes, goes or changes its type, the source must fail with a
   * transient error before it emits any row of the new form, so that the job is planned again.
   */
  readonly watched: readonly string[];
  /** Those of `watched` that the job sorts or compares by size. Only for these do an enum's labels matter. */
  readonly ordered: readonly string[];
  /** Whether the plan also depends on which other columns there are. */
  readonly watchesNames: boolean;
  /** Whether the rows of a table were emitted with other columns than the job now needs. */
  readonly isStale: boolean;
}
/** A source as the plan holds it. Making one opens nothing. */
export interface SourceDefinition<Request = unknown> extends Endpoint {
  /** What the user must know when the job has failed, such as that a slot goes on holding the log. */
  readonly whileStopped?: string | undefined;
  /**
   * Equal for sources of one job whose default names, such as a slot's, could collide. Each of them is then given
   * another `JobIdentity.name`. Their addresses cannot show this, since one server may have many addresses.
   */
  namespace?(): string;
  /** Says what the source keeps on its server, and how to remove it once the job no longer reads from there. */
  leftBehind?(stateId: string): string | undefined;
  /** Called in the source's thread, with all that the job reads from this address, and all the job's sinks. */
  create(reads: readonly SourceRead<Request>[], job: JobIdentity, sinks?: readonly Endpoint[]): Promise<Source>;
}
/**
 * A running source. Positions are plain data that the source alone understands.
 *
 * Failures are `JobError`s. After a `transient` one, `run` is called again with the last checkpoint. If a
 * transaction was open, or the job had not started, the whole job restarts from its last commit instead.
 */
export interface Source<Position = unknown> {
  /**
   * Tests settings and changes nothing. Gives the schema of each read's rows, where it knows them. For a table
   * that is read as events, that is the schema of the table.
   */
  check?(position: Position | undefined): Promise<readonly Schema[]>;
  /** Asks the server how it compares text under a collation from `check`. Undefined if that cannot be reproduced. */
  collation?(id: string): Promise<CollationWeights | undefined>;
  /**
   * Emits the stored rows of its tables again, without asking the server, for a job that has changed and needs them.
   * A source that gives a table must have it, and `TableCopy.replay` does the work. It is called inside a
   * transaction, before the first `run`.
   */
  replay?(context: SourceContext<Position>): Coroutine;
  /** Reads until the context's signal aborts. Returning before that means that the source has ended. */
  run(context: SourceContext<Position>, position: Position | undefined): Promise<void>;
  /** Called once a position has been committed, so that the server may discard what lies before it. */
  acknowledge?(position: Position): void;
  /** Says how far it has got, given its last checkpoint. Called twice a second, so it must not do I/O. */
  progress?(position: Position | undefined): SourceProgress;
  /** Removes what the source keeps on its server for this job. */
  drop?(): Promise<void>;
  /** Asks the server what log it keeps for this job and for others like it. It changes nothing. */
  retainedLogs?(): Promise<RetainedLog[]>;
}
/** Log that a server keeps until its reader has taken it, as for a PostgreSQL replication slot. */
export interface RetainedLog {
  /** The slot's name. */
  readonly name: string;
  /** The host and the port. */
  readonly server: string;
  readonly database: string;
  /** How much log the server cannot discard because of it. */
  readonly bytes: number;
  /** Whether it belongs to this state folder. Any other belongs to another, or was left behind. */
  readonly isOwned: boolean;
  /** Whether a process is reading it now. */
  readonly isActive: boolean;
}
/** How far a source has got, for the status and the metrics. It leaves out what it does not know. */
export interface SourceProgress {
  /** As the server's own tools write it. */
  readonly position?: string | undefined;
  /** How far it is behind the end of its input. */
  readonly lagSeconds?: number | undefined;
  readonly lagBytes?: number | undefined;
  readonly lagRows?: number | undefined;
  /** Its parts, such as a topic's partitions. */
  readonly partitions?: readonly {
    readonly name: string;
    readonly position?: string | undefined;
    readonly lagRows?: number | undefined;
    readonly watermark?: number | undefined;
  }[];
  /** The tables that it is loading. */
  readonly snapshots?: readonly SnapshotProgress[];
}
/** How far one table's snapshot has got. */
export interface SnapshotProgress {
  readonly table: string;
  readonly rows: number;
  readonly estimatedRows?: number | undefined;
  readonly done: boolean;
}
/**
 * A split is a part of a source that is read apart from the others, such as a partition of a Kafka topic. Its rows
 * are in order only among themselves, so each split has a watermark of its own, and the least is passed on.
 */
interface Splits {
  /** The number of the split whose rows are being emitted. */
  current: number | undefined;
  /**
   * Emits the least watermark, and says whether the source should end a transaction to commit it. After emitting
   * rows, call it before the checkpoint.
   *
   * `drainedAt` has an entry for every split: the last time, by `Date.now()`, at which it is known
   * to have had nothing more to read, or −∞ while it has. So a split that waits to be read is never idle.
   */
  settle(drainedAt: readonly number[]): boolean;
  /** The least of a split's watermarks, once it has given a row. */
  watermarkOf(split: number): number | undefined;
  /** Whether a split stops the watermark: it has given no row though another has, and will never count as idle. */
  holdsAllBack(split: number): boolean;
}
/**
 * The runtime, as a source sees it.
 *
 * A source calls `start` before it emits anything, and `begin` before it touches an output or its state.
 * All from there to the next `checkpoint` is one transaction, and lands in one epoch.
 */
export interface SourceContext<Position = unknown> {
  /** Aborts when the source must stop. */
  readonly signal: AbortSignal;
  /** The same as `create` was given. */
  readonly reads: readonly SourceRead<unknown>[];
  /** Where each read's rows go. `emitEvent` and `TableCopy` call them. */
  readonly outputs: readonly Emit[];
  /** The columns that each read needs. */
  readonly columns: readonly ColumnUse[];
  /** For each read of a table: an output to just those operators, if any, whose state is being computed again. */
  readonly replays: readonly (Emit | undefined)[];
  /** Tells a `Coroutine` when to yield. */
  readonly scheduler: Scheduler;
  /** State that commits together with the position. */
  readonly store: SourceStore;
  /** For a source whose parts are read apart, so that each needs a watermark of its own. */
  readonly splits: Splits;
  /** Whether the job's snapshots have been emitted, in this run or an earlier one. */
  readonly started: boolean;
  /** The last value given to `advance`, in this run or an earlier one. */
  readonly watermark: number;
  /**
   * Waits until every source of the job has loaded its snapshots, then emits this one's with `publish`.
   * They all land in one epoch and share `time`. Returns at once when the job has already started.
   */
  start(publish?: (time: number) => Coroutine): Promise<void>;
  /** Opens a transaction, unless one is open. */
  begin(): void;
  /** Ends the transaction, if one is open. A restart resumes from `position`, which the source must not modify. */
  checkpoint(position: Position): void;
  /** Back-pressure: gives a promise to await if the source must pause. Call it often, inside long transactions too. */
  ready(): Promise<void> | undefined;
  /**
   * Promises that no later row has an event time at or before `watermark`. A source that gives a table must call it as
   * time passes, also while nothing changes, since as-of joins and windows over the table wait for it.
   */
  advance(watermark: number): void;
  /** Counts a row that is dated too far ahead of the clock to move the watermark. */
  countAhead(): void;
  /** Reports that all that the source held when the job was launched has been emitted, for `--until-caught-up`. */
  caughtUp(): void;
  /** Reports that the source can be read. Until this call, its silence does not count as being idle. */
  connected(): void;
  /** Counts and keeps input that cannot be read. Call it inside a transaction. */
  reject(input: unknown, reason: string): void;
  /** Writes a line to the job's log. */
  log(message: string): void;
}
type Awaitable<T> = T | Promise<T>;
/** What a sink tells the planner about itself. Only `name` is required. */
interface SinkProperties extends Partial<Endpoint> {
  /** Names the sink in messages, so it must hold no password. Unless `address` is given, it also identifies the target. */
  readonly name: string;
  /** The short name of this output in `testJob` and on the status page, such as a table's. The default is `name`. */
  readonly label?: string;
  /**
   * JSON that says what kind of sink this is and how it writes. It is stored with the job's state, and a sink whose
   * settings have changed counts as another sink. So leave out hosts and passwords. The default is `name`.
   */
  readonly settings?: unknown;
  /** The columns that identify a row. The engine consolidates a table's changes by them. */
  readonly key?: readonly string[] | undefined;
  /** Set it if the sink may write an epoch again after a crash. Without it, the sink promises exactly once. */
  readonly atLeastOnce?: boolean;
  /**
   * Set it if the sink can replace all that its target holds. After a rebuild, such a sink receives the whole new
   * result. Any other sink receives the difference between the old result and the new.
   */
  readonly replaces?: boolean;
  /** Set it if several outputs of one job may write to this address, as they may to standard output. */
  readonly shared?: boolean;
}
/** A sink that commits on its own. Every thread of the job makes the definition, so making it must open nothing. */
export interface SinkDefinition extends SinkProperties {
  readonly group?: undefined;
  readonly request?: undefined;
  /** Called once, in the thread that delivers to the sink. Import a driver here, and connect in `Sink.open`. */
  create(context: SinkContext): Awaitable<Sink>;
}
/** A sink that shares a thread, and each epoch's transaction, with the job's other sinks whose group has the same address. */
export interface GroupedSinkDefinition<Request = unknown> extends SinkProperties {
  readonly group: SinkGroupDefinition<Request>;
  /** What the group needs to know about this sink, such as its table. */
  readonly request: Request;
}
/** A definition as the plan holds it, after `defineSink` has filled in the defaults. */
type ResolvedSinkDefinition = (SinkDefinition | GroupedSinkDefinition) & Endpoint & {
  readonly label: string;
};
/** A system that can write several targets in one transaction. The engine uses the first member's definition of it. */
export interface SinkGroupDefinition<Request = unknown> extends Endpoint {
  /** For targets with fixed columns: connects, so that the planner can ask which they have. Called in the group's thread. */
  openCatalog?(requests: readonly Request[]): Promise<TargetCatalog>;
  /** Called once, in the group's thread. */
  create(members: readonly GroupMember<Request>[]): Awaitable<SinkGroup>;
}
/** One sink of a group. */
export interface GroupMember<Request = unknown> {
  readonly request: Request;
  readonly context: SinkContext;
}
/** What the planner needs to know about a target with fixed columns. */
export interface TargetDescription {
  readonly columns: readonly string[];
  /** The columns that identify a row if the sink is given no key. */
  readonly primaryKey: readonly string[] | undefined;
}
/** A connection that describes some targets. It takes no lock, and changes nothing. */
export interface TargetCatalog extends AsyncDisposable {
  /** Each target as it is now. An entry is undefined if its target is missing or unreadable; `check` then says why. */
  describe(): Promise<(TargetDescription | undefined)[]>;
}
/** What a sink is told about its job. */
export interface SinkContext {
  readonly job: JobIdentity;
  /** A table's changes are inserts, updates and deletes. A stream's events all arrive as inserts. */
  readonly input: "table" | "stream";
  /** Whether the rows are those of a source's table, with no step in between. */
  readonly isCopy?: boolean;
  /** The rows' schema, as far as the planner knows it. */
  readonly schema: Schema;
  /**
   * Source columns that the job passes on with a spread (`...row`) and that the target lacks. They are not in `schema`,
   * nor in new rows. Output that was committed before the target lost a column may still have it, and the sink skips it.
   */
  readonly leftOut: readonly string[];
  /** The fencing token: a random id that is new for every sink and process, and so tells two copies of a job apart. */
  readonly owner: string;
  log(message: string): void;
}
/** Identifies one epoch's output. Epoch numbers repeat after a state folder is lost or restored, but tokens never do. */
export interface Commit {
  readonly epoch: number;
  readonly token: string;
}
/** The committed output of one epoch. */
export interface EpochOutput extends Commit {
  /**
   * The changes. They are read from disk as they are iterated, because an epoch may be larger than memory.
   * If the sink has a key, a table's epoch has at most one change for each key, and its deletes come first.
   * The first epoch of a history is delivered even if it is empty, so that the sink can take over its target.
   */
  batches(): Iterable<readonly RowChange[]>;
  /** A table's changes, or a stream's rows, as lines of JSON. This is much faster than encoding `batches()`. */
  jsonLines(): Iterable<Uint8Array>;
  /** The bytes that the output takes in the job's state. */
  size(): number;
  /** The number of changes. It costs nothing once they have been iterated. */
  count(): number;
  /** A sink that consolidates several epochs calls this with the number of changes that it wrote, for the job's status. */
  reportWritten?(count: number): void;
}
/** What the job's state knows about a sink's deliveries. */
export interface SinkHistory<Receipt = unknown> {
  /**
   * The last delivery on record, or undefined before the first. Its receipt is what `deliver` returned, or undefined if
   * the engine learned of the delivery from `open`.
   */
  readonly delivered: (Commit & {
    readonly receipt: Receipt;
  }) | undefined;
  /** The epochs after it, in order. The target may already hold the first few, if a crash kept them from being recorded. */
  readonly pending: readonly EpochOutput[];
  /** Whether this history began with `--rebuild`. If so, and the sink `replaces`, its first delivery replaces the target's content. */
  readonly rebuilt: boolean;
}
/**
 * A running sink. The engine calls `check` once, then `open`, `deliver` any number of times, and `close`, never two at
 * once. After a `JobError` of the kind `transient` it calls `close`, waits, and starts again from `open`. Any other
 * error stops the job, which keeps the undelivered output.
 */
export interface Sink<Receipt = unknown> {
  /**
   * Tests the settings before the job reads anything, and changes nothing. It should refuse a target that another
   * history wrote. It may return the key to use if the definition has none.
   */
  check?(history: SinkHistory<Receipt>): Awaitable<readonly string[] | undefined>;
  /**
   * What `livejoin check` calls in place of `check`. It takes no lock, and also reports the problems that a run would
   * find only later. It gets no history while the job is running, since the target may be ahead of any that was read.
   */
  inspect?(history: SinkHistory<Receipt> | undefined): Awaitable<void>;
  /** Connects, fences any earlier writer, and returns how many of `history.pending` the target already holds. */
  open?(history: SinkHistory<Receipt>): Awaitable<number>;
  /**
   * Writes one or more consecutive epochs, and returns once they are durable. What it returns must be plain data: the
   * engine stores it, and passes it back as the receipt in a later history.
   */
  deliver(epochs: readonly EpochOutput[]): Awaitable<Receipt>;
  /** Releases what `open` took. It is also called if `open` failed or was skipped, so there may be nothing to release. */
  close?(): Awaitable<void>;
  /** For `livejoin drop`: removes what the sink keeps for this job, such as its marker. The target's rows stay. */
  drop?(): Awaitable<void>;
}
/**
 * Running sinks that share a transaction. The methods are those of `Sink`, for all members at once: every list
 * that they take or return has one entry for each member, in the order in which the group was given them.
 *
 * Each member has a history of its own, since an epoch may have no output for it, and since it may have joined later.
 */
export interface SinkGroup<Receipt = unknown> {
  check?(histories: readonly SinkHistory<Receipt>[]): Promise<(readonly string[] | undefined)[]>;
  /** Returns each member's problems. It throws only for a problem that all members have, such as a refused login. */
  inspect?(histories: readonly SinkHistory<Receipt>[] | undefined): Promise<(readonly JobError[])[]>;
  open(histories: readonly SinkHistory<Receipt>[]): Promise<number[]>;
  /** Brings every member up to the same epoch, or else changes nothing. Some members may have no epochs to write. */
  deliver(epochs: readonly (readonly EpochOutput[])[]): Promise<Receipt[]>;
  close(): Promise<void>;
  drop(): Promise<void>;
}
interface BaseNode {
  readonly kind: "table" | "stream";
  /** Whether its rows have an event time. For a table: whether its history can be replayed in time order. */
  readonly timed: boolean;
  readonly inputs: readonly DataNode[];
}
/** One table or stream of a source. */
interface SourceNode extends BaseNode {
  readonly role: "source";
  readonly request: unknown;
  /** What `testJob` calls it: a table's name, a path, an address. */
  readonly label: string;
  /** The options that determine what its state means. They hold no host and no password. */
  readonly settings: unknown;
  /** Present if its rows are part of the job, so that a unit test need not supply them. */
  readonly rows?: Iterable<unknown>;
  /** Present if it is a table's log, read as events. */
  readonly view?: EventView;
}
/** A stateless operator. */
interface StepNode extends BaseNode {
  readonly role: "step";
  /** The name that the job has given it, if any. */
  readonly name?: string | undefined;
}
/** A stateful operator, with an instance in every partition. */
interface OperatorNode extends BaseNode {
  readonly role: "operator";
  /** The name that the job has given it, if any. */
  readonly name?: string | undefined;
}
/** The rows that came too late for an operator. */
interface LateNode extends BaseNode {
  readonly role: "late";
  readonly inputs: readonly [OperatorNode];
}
/** An output of the job. */
interface SinkNode {
  readonly role: "sink";
  readonly definition: ResolvedSinkDefinition;
  readonly inputs: readonly [DataNode];
}
/** A table or a stream. */
type DataNode = SourceNode | StepNode | OperatorNode | LateNode;
/** Where a table or stream with rows of type `T` can be sent. `defineSink` makes one. */
export interface Destination<T = unknown> {
  readonly definition: ResolvedSinkDefinition;
  /** Never set. It lets the compiler check the rows' type against `T`. */
  readonly types?: (row: T) => void;
}
/** The rows that a sink with these key columns takes. */
export type KeyedBy<Key extends string> = [Key] extends [never] ? unknown : { readonly [Name in Key]: unknown; };
/**
 * Turns a sink's definition into what `.to()` takes. `T` is the type of the rows that the sink accepts.
 *
 * @example
 * orders.to(defineSink({ name: "audit log", atLeastOnce: true, create: () => ({ deliver: append }) }));
 */
export declare function defineSink<T = unknown>(definition: SinkDefinition | GroupedSinkDefinition): Destination<T>;
/** A table or stream on its way to a sink. A job returns one or more of these. */
export declare class Output {
  readonly node: SinkNode;
  constructor(input: DataNode, destination: Destination<never>);
}
/** What a job's function is given. */
export interface JobContext {
  /** Reads `--param NAME=VALUE`, or else the environment. Without `fallback`, a missing one is an error. */
  param(name: string, fallback?: string): string;
  /** Reads a parameter that must be one of `choices`. The first is its default. */
  choice<const Choice extends string>(name: string, choices: readonly [Choice, ...Choice[]]): Choice;
}
/** Describes a job and opens nothing. It runs once in every thread, and must give the same plan each time. */
type JobFunction = (context: JobContext) => Output | readonly Output[];
/** A job, as its module's default export. */
export interface Job {
  /** The module's URL. Every thread imports it, because functions cannot cross threads. */
  readonly url: string;
  readonly build: JobFunction;
  readonly version: number;
}
/** Milliseconds, or text such as `"500ms"`, `"3s"`, `"-5m"`, `"2h"` or `"7d"`. */
export type Duration = number | string;
/**
 * Epoch milliseconds from a number, a `Date` or ISO text, or undefined if it is not a time.
 * Text without a zone is UTC, and a space may stand for the `T`.
 *
 * @example
 * toMillis("2022-05-13 17:08:22"); // 1652461702000
 */
export declare function toMillis(value: unknown): number | undefined;
/** Makes a test of whether a time is more than `maxAhead` past the wall clock, which it reads only rarely. */
export declare function aheadOfClock(maxAhead?: number): (time: number) => boolean;
/** Windows `[start, start + size)` that begin every `slide` from `offset`. They tumble when both are equal. */
interface FixedWindows {
  readonly kind: "fixed";
  readonly size: number;
  readonly slide: number;
  readonly offset: number;
  readonly time: "event" | "processing";
}
/** Each row opens `[time, time + gap)`, and windows of one key that touch merge. */
interface SessionWindows {
  readonly kind: "session";
  readonly gap: number;
  readonly time: "event" | "processing";
}
/** How events are cut into windows. Made by `tumbling`, `sliding` and `session`. */
export type Windows = FixedWindows | SessionWindows;
/** What a table and a stream have in common. */
declare class Rows<T> {
  /** Its place in the plan. */
  readonly node: DataNode;
  constructor(node: DataNode);
  /** Keeps a sink equal to this table, or sends it every event of this stream. */
  to(sink: Destination<T>): Output;
}
/**
 * Rows that are inserted, updated and deleted. All that is computed from a table stays equal to the same
 * SQL over its current rows.
 */
export declare class Table<T> extends Rows<T> {
  #private;
  /** Transforms each row. */
  map<Result>(transform: (row: T) => Result, options?: Named): Table<Settled<Result>>;
  /** The rows that pass a test. It runs when a row changes, so it cannot depend on the clock. */
  filter<Kept extends T>(test: (row: T) => row is Kept, options?: Named): Table<Kept>;
  filter(test: (row: T) => unknown, options?: Named): Table<T>;
  /** Any number of rows for each row. */
  flatMap<Result>(expand: (row: T) => Iterable<Result>, options?: Named): Table<Settled<Result>>;
  /** The rows of all these tables, like SQL's UNION ALL. */
  union(...others: Table<T>[]): Table<T>;
  /**
   * The SQL join with another table, kept current under every change to either.
   *
   * @example
   * orders.join(products, {
   *   type: "left",
   *   on: ["product_id", "id"],
   *   select: (order, product) => ({ ...order, product_name: product?.name ?? null }),
   * });
   */
  join<R, const LeftKey extends KeyOf<T>, const RightKey extends KeyOf<R>, Type extends TableJoinType = "inner", Result = Merged<T, R, Type>>(other: Table<R>, options: JoinOptions<T, LeftKey, R, RightKey, Type, Result> & {
    /** The rest of SQL's ON: rows with equal keys match only if it is true. */
    readonly where?: (left: T, right: NoInfer<R>) => unknown;
  }): Table<Settled<Result>>;
  /**
   * SQL's GROUP BY: one row for each key, with the key's columns and the aggregates.
   *
   * @example
   * orders.groupBy("product_id", { orders: count(), revenue: sum("order_price") });
   */
  groupBy<const Key extends KeyOf<T>, A extends Aggregates<T>>(key: Key, aggregates: A & Aggregates<T>, options?: Named): Table<KeyColumns<T, Key> & Aggregated<A>>;
  /** Each change as a flat event: the row's columns plus `op` and `ts_ms`, which is its event time. */
  changes(): Stream<FlatEvent<T>>;
  /** Each change in Debezium's envelope, with the row before and after. `ts_ms` is its event time. */
  envelopes(): Stream<Envelope<T>>;
}
/** How far behind the watermark a row is still accepted. Later rows are counted, kept, and sent to `late()`. */
interface Lateness extends Named {
  readonly allowedLateness?: Duration;
}
interface Windowed extends Lateness {
  /** Made by `tumbling`, `sliding` or `session`. */
  readonly window: Windows;
}
interface IntervalBounds extends Lateness {
  /** Events pair when left.time + lower ≤ right.time ≤ left.time + upper. */
  readonly between: readonly [lower: Duration, upper: Duration];
  readonly lowerExclusive?: boolean;
  readonly upperExclusive?: boolean;
}
/** Events that happened once. Joins of streams give the results of Flink's DataStream API. */
export declare class Stream<T> extends Rows<T> {
  #private;
  /** Transforms each event. Call `reject` in the function to set an unreadable one aside. */
  map<Result>(transform: (event: T) => Result, options?: Named): Stream<Settled<Result>>;
  /** The events that pass a test. */
  filter<Kept extends T>(test: (event: T) => event is Kept, options?: Named): Stream<Kept>;
  filter(test: (event: T) => unknown, options?: Named): Stream<T>;
  /** Any number of events for each event. */
  flatMap<Result>(expand: (event: T) => Iterable<Result>, options?: Named): Stream<Settled<Result>>;
  /** The events of all these streams. The watermark is the least of theirs. */
  union(...others: Stream<T>[]): Stream<T>;
  /**
   * Sets event time from epoch milliseconds, a `Date` or ISO text, which is UTC where it names no zone.
   * `outOfOrder` is how far an event may trail the greatest time seen. With `idleAfter`, a stream that has
   * been silent for that long stops holding back the watermark. An event more than `maxAhead` past the real
   * clock, a day by default, is kept and counted, and does not move the watermark.
   */
  withEventTime(time: ValueOf<T>, options?: {
    readonly outOfOrder?: Duration;
    readonly idleAfter?: Duration;
    readonly maxAhead?: Duration;
  }): Stream<T>;
  /**
   * One result for each pair of events that share a key and a window.
   *
   * @example
   * orders.windowJoin(payments, { on: ["id", "orderId"], window: tumbling("2m"), select: (o, p) => [o, p] });
   */
  windowJoin<R, const LeftKey extends KeyOf<T>, const RightKey extends KeyOf<R>, Type extends PairType = "inner", Result = Merged<T, R, Type>>(other: Stream<R>, options: JoinOptions<T, LeftKey, R, RightKey, Type, Result> & Windowed): TimedStream<Settled<Result>, T | R>;
  /** Calls `apply` with all events of one key and window. It returns the results. */
  coGroup<R, const LeftKey extends KeyOf<T>, const RightKey extends KeyOf<R>, Result>(other: Stream<R>, options: Windowed & {
    readonly on: On<T, LeftKey, R, RightKey>;
    readonly apply: (lefts: T[], rights: R[], window: {
      key: Picked<T, LeftKey> | Picked<R, RightKey>;
      start: number;
      end: number;
    }) => Iterable<Result>;
  }): TimedStream<Settled<Result>, T | R>;
  /**
   * One result for each pair of events that share a key and are close in time.
   *
   * @example
   * orders.intervalJoin(payments, { on: ["id", "orderId"], between: [0, "15m"], type: "left" });
   */
  intervalJoin<R, const LeftKey extends KeyOf<T>, const RightKey extends KeyOf<R>, Type extends PairType = "inner", Result = Merged<T, R, Type>>(other: Stream<R>, options: JoinOptions<T, LeftKey, R, RightKey, Type, Result> & IntervalBounds): TimedStream<Settled<Result>, T | R>;
  /**
   * Each event with the table's row as it is now, or null. It waits for the table's snapshot. Every partition
   * holds the whole table, unless `broadcast` is false.
   */
  lookup<R, const LeftKey extends KeyOf<T>, const RightKey extends KeyOf<R>, Result = Merged<T, R, "left">>(table: Table<R>, options: Omit<JoinOptions<T, LeftKey, R, RightKey, "left", Result>, "type"> & {
    readonly broadcast?: boolean;
  }): Stream<Settled<Result>>;
  /** Each event with the table's row as it was at the event's time. */
  asOfJoin<R, const LeftKey extends KeyOf<T>, const RightKey extends KeyOf<R>, Type extends "inner" | "left" = "inner", Result = Merged<T, R, Type>>(table: Table<R>, options: JoinOptions<T, LeftKey, R, RightKey, Type, Result> & Lateness): TimedStream<Settled<Result>, T>;
  /** One result for each key and window: the key's columns, the aggregates, `window_start` and `window_end`. */
  groupBy<const Key extends KeyOf<T>, A extends Aggregates<T>>(key: Key, aggregates: A & Aggregates<T>, options: Windowed): TimedStream<KeyColumns<T, Key> & Aggregated<A> & {
    window_start: number;
    window_end: number;
  }, T>;
  /**
   * A table of the latest event for each `key`, or of every event. Rows older than `retain` are deleted.
   * Both go by event time if the stream has one, and otherwise by processing time.
   */
  toTable(options?: Named & {
    readonly key?: KeyOf<T>;
    readonly retain?: Duration;
  }): Table<T>;
  /** Flink's name for a window join. It exists only to say what to call instead. */
  join(_useWindowJoinOrIntervalJoin: never): never;
}
/** The results of an operator that waits for the watermark. */
export declare class TimedStream<T, Late> extends Stream<T> {
  /** The rows that came too late to be part of these results. */
  late(): Stream<Late>;
}
/** Which time cuts the windows. */
interface WindowTime {
  /** `"event"`, the default, is the rows' own time. `"processing"` is the time at which they arrive. */
  readonly time?: "event" | "processing";
}
/** The options of `tumbling` and `sliding`. */
interface WindowOptions extends WindowTime {
  /** Moves the windows' starts from multiples of their size: `"-8h"` makes days begin at midnight in UTC+8. */
  readonly offset?: Duration;
}
/**
 * Windows of one size that follow each other without overlap.
 *
 * @example
 * tumbling("3s", { time: "processing" });
 */
export declare function tumbling(size: Duration, options?: WindowOptions): Windows;
/** Windows of `size` that begin every `slide`. A row is in every window that covers its time. */
export declare function sliding(size: Duration, slide: Duration, options?: WindowOptions): Windows;
/** Windows that end when a key has had no row for longer than `gap`. */
export declare function session(gap: Duration, options?: WindowTime): Windows;
/**
 * Defines a job, and runs it if its file is the entry point. Raising `version` rebuilds its state once.
 *
 * @example
 * export default defineJob(import.meta, ({ param }) =>
 *   postgres(param("ORDERS_URL")).table("orders").to(print()),
 * );
 */
export declare function defineJob(meta: ImportMeta, build: JobFunction, options?: {
  readonly version?: number;
}): Job;
/** Describes one table or stream of a source. */
export interface ReadOptions<Request = undefined> {
  /** What the status and `testJob` call it: a table's name, a path or an address. */
  readonly label: string;
  /**
   * All that gives its stored position and rows a meaning, as JSON data. A job whose settings have changed does not
   * resume from its state. It is stored, so it must hold no host and no password.
   */
  readonly settings: unknown;
  /** Comes back to the definition's `create` in one of the reads, so that a source with several can tell them apart. */
  readonly request?: Request;
}
/**
 * A table that a source gives: first a snapshot, then its changes. The source writes them to a `TableCopy`.
 * Calls whose definitions have the same address share one running source.
 */
export declare function sourceTable<T, Request = undefined>(definition: SourceDefinition<Request>, options: ReadOptions<Request>): Table<T>;
/**
 * A stream that a source gives with `emitEvent`. Calls whose definitions have the same address share one running
 * source. If its events are part of the job's code, pass them as `rows` too, and `testJob` will supply them itself.
 */
export declare function sourceStream<T, Request = undefined>(definition: SourceDefinition<Request>, options: ReadOptions<Request> & {
  readonly rows?: Iterable<T>;
}): Stream<T>;
/** Emits an event to every read of a source that gives one stream. The caller may keep and change `row`. */
export declare function emitEvent(context: Pick<SourceContext, "outputs">, row: unknown): void;
/** One version of a row, in whatever form its table stores it. */
export type VersionedRow<Stored> = readonly [version: Version, stored: Stored];
/** A row as it was before a change. It has no version if only the source's log knows it, and the job never saw it. */
type OldRow<Stored> = readonly [version: Version | undefined, stored: Stored];
/** The fields of an envelope that say where its change was read. */
export type Provenance = Pick<Envelope<Row>, "source" | "transaction">;
/** One read of a table: as a table if it has no `view`, and otherwise as events. */
export interface TableOutput {
  readonly view: EventView | undefined;
  readonly emit: Emit;
}
/** Turns what a table stores into the rows and envelopes that a job sees. */
export interface RowFormat<Stored> {
  /** The table's name, for messages. */
  readonly name: string;
  /** Makes a new object each time, since the job keeps it. */
  build(stored: Stored): Row;
  /** Called at most once for each change, and only if the job reads envelopes. */
  provenance(op: ChangeOperation, time: number): Provenance;
}
/**
 * Emits one change to a source's table in each form that the job reads: as a retraction and an insertion, as a flat
 * event, or as an envelope. `beforeFormat` is for an old row that was stored with other columns.
 */
export declare function emitChange<Stored>(outputs: readonly TableOutput[], format: RowFormat<Stored>, op: ChangeOperation, time: number, before: OldRow<Stored> | undefined, after: VersionedRow<Stored> | undefined, beforeFormat?: RowFormat<Stored>): void;
/** The parts of a job that read one of a source's tables, and the columns that they need. */
export interface TableConsumers {
  /** One for each read of the table. */
  readonly outputs: readonly TableOutput[];
  /** Those of `outputs` that take it as a table. */
  readonly tableOutputs: readonly TableOutput[];
  /** Those of `outputs` that take it as events, through `changes()` or `envelopes()`. */
  readonly eventOutputs: readonly TableOutput[];
  /** These lead only to the operators whose state is being computed again, and which therefore need every row. */
  readonly replays: readonly TableOutput[];
  /** The columns that any of the reads needs. Undefined for all. */
  readonly projection: ReadonlySet<string> | undefined;
  /** Whether the table's rows were emitted with other columns than the job now needs. */
  readonly isStale: boolean;
}
/** The consumers of one table. A source that gives several tables picks this one's reads with `isOfTable`. */
export declare function consumersOf<Request>(context: SourceContext, isOfTable?: (read: SourceRead<Request>) => boolean): TableConsumers;
/** The options of a `TableCopy`. A source that gives one table of plain objects needs only `name`. */
export interface TableCopyOptions<Stored> extends Partial<RowFormat<Stored>> {
  /** Names the table in messages and envelopes, and by default its collection in the store. */
  readonly name: string;
  /** Who reads the table. By default all of the source's reads do. */
  readonly consumers?: TableConsumers;
  /** Where the rows are stored. */
  readonly rows?: KeyedValues<VersionedRow<Stored>>;
  /** Finds the row inside what is stored, for a source that stores more beside it. */
  rowOf?(stored: Stored): Row;
  /** Whether two rows differ in a column that the job reads. A source that gives `build` gives this too. */
  differ?(before: Stored, after: Stored): boolean;
  /** The earliest time that the next change to a row may have, if the watermark does not settle that. */
  timeOf?(stored: Stored): number;
  /** Called before a row is emitted by `publish`, `replay` or `refresh`. It may throw. */
  onScan?(key: Key$1, stored: Stored): void;
}
/**
 * Stores a table's rows by key, and emits each change to the job. Until `publish` it only stores, so a snapshot can
 * load over many transactions and restarts while the job sees none of it.
 * All that it knows is in the source's store, so `replay` and each `run` may make their own.
 *
 * A change's `time` is its commit time in epoch milliseconds, and must not go back from one change of a row to the
 * next. The source must also call `SourceContext.advance`, or an as-of join or a window over the table waits forever.
 *
 * @example
 * const table = new TableCopy(context, { name: "items" });
 * table.put(1, { id: 1, name: "ball" });
 * context.checkpoint(position);
 * await context.start((time) => table.publish(time));
 */
export declare class TableCopy<Stored = Row> {
  #private;
  /** Writing to them directly emits nothing, so do it only where the job's rows stay as they are. */
  readonly rows: KeyedValues<VersionedRow<Stored>>;
  /** Whether the job has seen the rows, so that changes are emitted. It is false while a snapshot loads. */
  published: boolean;
  constructor(context: SourceContext, options: TableCopyOptions<Stored>);
  /**
   * Inserts a row, or updates the row with this key. A key is a value, or an array of values. Writing a row that is
   * already there changes nothing. It begins a transaction if none is open. `time` is the present by default, and is
   * raised if the watermark has passed it.
   * The job may keep the arrays and objects inside the row, so the caller must not change those afterwards.
   */
  put(key: unknown, row: Stored, time?: number): void;
  /** Deletes the row with this key, if there is one. Otherwise like `put`. */
  delete(key: unknown, time?: number): void;
  /**
   * Deletes each row that `matches`, and otherwise is like `delete`. For a truncate, match every row. To load a second
   * snapshot, `put` its rows and then delete those that it lacks, so that the job gets only the difference.
   */
  deleteWhere(matches: (row: Stored) => boolean, time?: number): Promise<void>;
  /** Stores a row that the job has not seen. */
  insert(key: Key$1, row: Stored, time: number): void;
  /**
   * Stores the new values of the row `before`. If the job reads none of the columns that changed, the row keeps its
   * version, and only the reads that take events hear of it. If the job has not seen `before`, it gets a new row.
   */
  update(key: Key$1, before: OldRow<Stored> | undefined, row: Stored, time: number): void;
  /** Deletes the row `before`. If the job has not seen it, only the reads that take events hear of it. */
  remove(key: Key$1, before: OldRow<Stored>, time: number): void;
  /** Emits all rows as the table's snapshot. Call it from the function that `SourceContext.start` is given. */
  publish(time: number): Coroutine;
  /** Does all that `Source.replay` must for this table: `reinsert`, and then `refresh` if the job needs it. */
  replay(): Coroutine;
  /** Inserts every row, in its present version, into the operators whose state is being computed again. */
  reinsert(): Coroutine;
  /** Updates every row to its next revision, so that the job gets it with the columns that it now needs. */
  refresh(): Coroutine;
}
/** Who writes a target, and how far they have got. It is plain data, and may be stored as JSON. */
export interface Marker {
  /** The name of the job that wrote the target's rows. */
  readonly job: string;
  /** Identifies that job's state folder. */
  readonly stateId: string;
  /** The only process that may write next, as in `SinkContext.owner`. */
  readonly owner: string;
  /** The last epoch that the target holds. Null if the target has been claimed, but nothing has been delivered. */
  readonly commit: Commit | null;
}
/** What a sink knows about its target's rows. It matters only before the job's first delivery. */
export interface ExistingRows {
  /** Leave it out if rows from other writers do no harm, as in a topic. */
  readonly isEmpty?: boolean;
  /** Whether the user allows the job to delete rows that it did not write. Another job's also need a rebuild. */
  readonly mayReplace?: boolean;
}
/** The ways in which a target can disagree with a job's state. */
export type MarkerConflict =
/** The job has delivered nothing, and the target has rows but no marker. */
"unmarked-rows" |
/** The job has delivered nothing, and the target holds another job's rows. */
"other-job" |
/** The state knows of no delivery, but the target holds rows from a job of this name. */
"lost-state" |
/** The job has delivered, but the target has no marker. */
"lost-marker" |
/** The job has delivered, and a job with another state folder has written the target since. */
"taken-over" |
/** The target lacks epochs that the job has delivered. */
"behind" |
/** The target holds an epoch that this state never made. */
"ahead";
/** What a sink must do with its target. */
export type MarkerVerdict =
/**
 * `"resume"`: the target is this job's, and holds the first `held` of the pending epochs. `"start"`: the first
 * delivery is still to come. `"replace"`: likewise, and it must delete the target's rows in its transaction.
 */
{
  readonly action: "resume" | "start" | "replace";
  readonly held: number;
} |
/** The sink must change nothing, and stop the job. `problem` is for its error message, in which "it" is the target. */
{
  readonly action: "refuse";
  readonly conflict: MarkerConflict;
  readonly problem: string;
};
/** Makes and judges the markers of one sink. It keeps no state of its own. */
export declare class MarkerRules {
  #private;
  constructor(context: Pick<SinkContext, "job" | "owner">);
  /** Compares the marker that a target holds, if any, with the job's history. */
  compare(history: SinkHistory, marker: Marker | undefined, rows?: ExistingRows): MarkerVerdict;
  /**
   * The marker to store on opening, in the transaction that read `marker`. Only the owner changes, so that the verdict
   * is the same if the job crashes before it delivers.
   */
  claim(marker: Marker | undefined): Marker;
  /** Whether a sink that has claimed its target has lost it since, and so must not commit. */
  isFenced(marker: Marker | undefined): boolean;
  /** The marker to store with a delivery whose last epoch is `commit`. */
  markerAt(commit: Commit | undefined): Marker;
}
/** The places where tests kill the process, since a crash there is most likely to lose or duplicate something. */
declare const FAILURE_POINTS: readonly ["state-adopted", "snapshot-begun", "snapshot-progress-committed", "snapshot-loaded", "snapshot-publishing", "epoch-staged", "before-commit", "after-commit", "after-acknowledge", "before-delivery", "mid-delivery", "after-delivery"];
/** The name of a failure point. */
type FailurePoint = (typeof FAILURE_POINTS)[number];
/** Kills the process when `LIVEJOIN_FAIL_AT=name[:n]` is set and a thread gets here for the nth time. */
export declare function failurePoint(name: FailurePoint): void;
/** Collects the failures of independent checks, so that a user learns of every problem at once. */
export declare class Problems {
  #private;
  get all(): JobError[];
  /** Notes a problem, unless one with the same message is known. */
  add(problem: JobError): void;
  /** Runs a check and gives its result. If it throws a `JobError`, notes that and gives undefined. */
  attempt<T>(test: () => T | Promise<T>): Promise<T | undefined>;
  /** Throws all noted problems as one error. It is transient if any of them is, as an outage may explain the rest. */
  throwIfAny(): void;
}
/** Makes the error for a wrong setting or a missing grant, with the SQL statements that fix it. */
export declare function fixableError(problem: string, ...sql: string[]): JobError;
/**
 * Checks a call's options against Valibot schemas, and fills in their defaults. An unknown name is an error, since a
 * misspelt option would silently do nothing.
 */
export declare function parseOptions<const Entries extends v.ObjectEntries>(call: string, entries: Entries, options: unknown): v.InferOutput<v.StrictObjectSchema<Entries, undefined>>;
/** An option that is a function. */
export declare function functionOption<F = (...args: never[]) => unknown>(): v.GenericSchema<F>;
/** An option that is a duration, such as `"5s"`, of `least` milliseconds or more. It is parsed to milliseconds. */
export declare function durationOption(name: string, least?: number): v.GenericSchema<number | string, number>;
/** An option that is one column name or a list of them. It is parsed to a list. */
export declare const columnsOption: v.GenericSchema<string | string[], string[]>;
/**
 * JSON as sinks write it: a `bigint` keeps every digit, bytes become base64, and numbers that JSON
 * lacks become `"NaN"`, `"Infinity"` and `"-Infinity"`.
 *
 * @example
 * toJson({ id: 9007199254740993n }); // {"id":9007199254740993}
 */
export declare function toJson(value: unknown): string;
/** `JSON.parse`, except that an integer beyond 2^53 becomes a `bigint` instead of being rounded. */
export declare function fromJson(text: string): unknown;
/** A message if `value`, parsed from `text`, is nested too deeply to be a row. Short text skips the check. */
export declare function nestingProblem(value: unknown, text: string): string | undefined;
/** The start of a value's JSON, for a message. */
export declare function excerpt(value: unknown): string;
/** Whether `value` is an object literal, as opposed to an array, a date or another class's instance. */
export declare function isPlainObject(value: unknown): value is Row;
/** A shallow copy, made before a job's function gets a shared row, since the function may assign to it. */
export declare function copyRow(row: unknown): unknown;
/** Whether two values, or two rows, hold the same data. */
export declare function sameValue(a: unknown, b: unknown): boolean;
/**
 * The source code of an object literal, for compiling a function that builds rows with fixed columns. That is
 * several times faster than assigning keys one by one. Keys enter the code only as JSON strings.
 */
export declare function objectLiteral(keys: readonly string[], expressions: readonly string[]): string;
/** The version that follows `version` for the same row. */
export declare function nextRevision(version: Version): Version;
/** An exact decimal number: `units` × 10^−`scale`. */
export interface Decimal {
  readonly units: bigint;
  readonly scale: number;
}
/** Reads `"-12.50"` or `"1e-7"`, keeping the scale. Gives undefined for any other text. */
export declare function parseDecimal(text: string): Decimal | undefined;
/** The same value at another scale. Lowering the scale must drop only zeros. */
export declare function rescale(decimal: Decimal, to: number): Decimal;
/** The text that a database would print, with exactly `scale` fraction digits. */
export declare function formatDecimal({ units, scale }: Decimal): string;
/** Compares by value, whatever the scales. Gives -1, 0 or 1. */
export declare function compareDecimals(a: Decimal, b: Decimal): number;
/** The quotient, rounded half away from zero. A negative `scale` rounds to tens, hundreds and so on. */
export declare function divideDecimals(a: Decimal, b: Decimal, scale: number): Decimal;
/** Turns text into its weights at one level of a collation. */
export declare class CollationLevel {
  #private;
  /** The weight of a space, with which PAD SPACE fills up the shorter text. */
  readonly space: number;
  readonly padsSpace: boolean;
  constructor({ runs, contractions }: LevelWeights, padsSpace?: boolean);
  /** The weights of a text. A lone surrogate counts as U+FFFD, which is what a server would be sent. */
  weigh(text: string): number[];
}
/** Whether a code point is half of a UTF-16 surrogate pair, and so not a character. */
export declare function isSurrogate(codePoint: number): boolean;
/** From this size on, a buffer is not kept for reuse, and counts toward the next collection. */
export declare const LARGE_BYTES: number;
/** Call it before taking `bytes` of memory. If that is much, it frees earlier copies now, and this one later. */
export declare function makeRoomFor(bytes: number): void;
/**
 * Frees the whole buffer under `bytes`, if they are large. A collection alone may not, since a stale pointer on the stack
 * is enough to keep it. Every view of the buffer is empty afterwards, so the caller must be its only user.
 */
export declare function discardLarge(bytes: Uint8Array): void;
/** Throws unless this user could write or create the file or folder. It creates nothing. */
export declare function requireWritable(path: string, kind: "file" | "folder", advice: string): void;
/**
 * Takes an exclusive lock, against other processes and threads, on a file that serves only that purpose. Gives the
 * function that unlocks, or undefined if the lock is taken. It is SQLite's file lock, so the operating system releases
 * it however the process ends.
 */
export declare function tryLock(path: string): (() => void) | undefined;
/** Options for `node:tls`. Certificates and keys are PEM text. */
export interface TlsOptions {
  readonly ca?: string;
  readonly cert?: string;
  readonly key?: string;
  /** The name to expect in the server's certificate, if it is not the URL's host. */
  readonly servername?: string;
}
/** Trades exactness for convenience in the rows that a job sees. */
interface ValueOptions {
  /** `"number"` gives DECIMAL values as numbers, which may round. */
  readonly decimals?: "string" | "number";
  /** `"number"` gives BIGINT values as numbers, and stops the job at one beyond 2^53. */
  readonly bigints?: "bigint" | "number";
  /** `"millis"` gives timestamps as epoch milliseconds. One without a zone is read as UTC. */
  readonly timestamps?: "string" | "millis";
  /** `"parsed"` gives JSON columns as values instead of text. */
  readonly json?: "string" | "parsed";
}
/** The options of `mysql(url, options)` and `postgres(url, options)`. */
export interface DatabaseOptions extends ValueOptions {
  /** Connects with TLS and verifies the server's certificate. Overrides `sslmode` in the URL. */
  readonly tls?: boolean | TlsOptions;
  /** Overrides the URL's password. A function is called for every new connection. */
  readonly password?: string | (() => string | Promise<string>);
  /** PostgreSQL's replication slot. The default is unique to the job and its state folder. */
  readonly slot?: string;
  /** PostgreSQL's publication. The default is unique to the job and its state folder. */
  readonly publication?: string;
  /** The id under which MySQL's binlog is read. The default is unique to the job and its state folder. */
  readonly serverId?: number;
}
/** Which part of its epoch a call of `write` has. The pair of epoch and `index` is the same on every retry. */
export interface EpochPart {
  readonly index: number;
  readonly last: boolean;
}
/** What a custom sink does. */
export interface CustomSinkOptions<T> {
  /** The columns by which a table's changes are consolidated: one change for each key and epoch, deletes first. */
  readonly key?: readonly (keyof T & string)[];
  /** The most changes in one call of `write`. By default a call has a whole epoch, however large. */
  readonly maxBatch?: number;
  /** Called before the first write, and again after a failure. */
  open?(): unknown;
  /**
   * Awaited, and retried until it succeeds. After a crash an epoch may come again, with the same number.
   * To stop the job instead, with its output kept, throw `new JobError("fatal", message)`. So may `open`.
   */
  write(changes: RowChange<T>[], epoch: number, part: EpochPart): unknown;
  close?(): unknown;
}
/**
 * A sink from the job's own code, which runs in a thread of its own. Delivery is at least once, in order.
 *
 * @example
 * customSink<Order>("search", { key: ["order_id"], write: (changes) => index.bulk(changes) });
 */
export declare function customSink<T>(name: string, options: CustomSinkOptions<T>): Destination<T>;
/** One event of a custom source. A restart resumes after the last `position` that was committed. */
export interface SourceItem<T, Position> {
  readonly row: T;
  readonly position?: Position;
}
/**
 * Makes a custom source's events, from the one after `position`. The stream ends when it returns.
 * One that never returns calls `caughtUp` when it has given all that there is, for `--until-caught-up`.
 */
export type SourceGenerator<T, Position> = (signal: AbortSignal, position: Position | undefined, caughtUp: () => void) => AsyncIterable<SourceItem<T, Position>> | Iterable<SourceItem<T, Position>>;
/** The options of `customSource`. */
export interface CustomSourceOptions {
  /**
   * Whether the generator gives its rows without a position again after a restart, in the same order. If true, those
   * that were committed are skipped. If false, all that it gives is new. A generator whose first row has no
   * position must say which, to feed a sink that is exactly once.
   */
  readonly replays?: boolean;
}
/**
 * A stream from the job's own code, which runs in a thread of its own.
 *
 * @example
 * customSource("ticks", async function* (signal, last: number = 0) {
 *   for (let tick = last + 1; !signal.aborted; tick++) {
 *     yield { row: { tick }, position: tick };
 *     await sleep(1000);
 *   }
 * });
 */
export declare function customSource<T, Position = unknown>(name: string, generator: SourceGenerator<T, Position>, options?: CustomSourceOptions): Stream<T>;
/**
 * A stream of the given rows, which then ends. Like a snapshot, they are all in the job's first epoch, so
 * none is ever late, and a table made from them is complete before anything looks at it.
 *
 * @example
 * values([{ id: 1 }, { id: 2 }]).to(print());
 */
export declare function values<T>(rows: Iterable<T>): Stream<T>;
/** `Inferred` in a call without type arguments, and `Written` in a call with them. */
type IfInferred<Name, Inferred, Written> = [Name] extends [never] ? Written : Inferred;
/** The type of the option `columns`. `Column` is `never` unless it was inferred or written out. */
type ColumnList<T, Column, Name> = IfInferred<Name, readonly Column[], ListOfAll<[Column] extends [never] ? keyof T & string : Column> | {
  readonly error: "columns must list every column of the row type. To read fewer, name them in the type too, as in table<Order, 'id' | 'total'>(...)";
}>;
/** The rows of type `T` with only these columns, or with all if none is named. */
type Narrowed<T, Column> = [Column] extends [never] ? T : Pick<T, Column & keyof T>;
/**
 * A tuple as long as the union `Names`. `infer` delays the count, or the compiler would give up on inferring
 * `Column`.
 */
type ListOfAll<Names> = [Names] extends [infer Known] ? string extends Known ? readonly Known[] : OnePlaceEach<Known, Known, []> : never;
/** A tuple of `Item` with a place for each member of the union `Rest`. */
type OnePlaceEach<Item, Rest, Places extends unknown[]> = [Rest] extends [never] ? Readonly<Places> : OnePlaceEach<Item, Exclude<Rest, OneOf<Rest>>, [...Places, Item]>;
/** One member of a union: the members become the overloads of a function, of which inference sees the last. */
type OneOf<Union> = (Union extends unknown ? (overload: () => Union) => void : never) extends ((overloads: infer All) => void) ? All extends (() => infer Last) ? Last : never : never;
/** What `table` takes for a name: a pattern, or one of the database's tables if its type is known. */
type TableName<Tables> = ([keyof Tables] extends [never] ? string : keyof Tables & string) | RegExp;
/** The rows of the table `Name` if the database's type has it, and otherwise `T`. */
type RowOf<Tables, Name, T> = [Extract<Name, string> & keyof Tables] extends [never] ? T : Tables[Name & keyof Tables];
/** `T` with the column that the option `origin` adds, if the compiler knows its name. */
type WithOrigin<T, Origin extends string> = [Origin] extends [never] ? T : string extends Origin ? T : T & Record<Origin, string>;
/** The options of `database.table`, for rows of type `T`. The call supplies the other type arguments. */
export interface TableOptions<T, Column = never, Origin = never, Name = never> {
  /**
   * The columns to read, which are all that the rows' type then has. By default the table follows its source, like
   * `SELECT *`. Beside a row type, as in `table<Order>`, it must list all of that type's columns.
   */
  readonly columns?: ColumnList<T, Column, Name>;
  /** Adds a column of this name, which holds the name of each row's table. It tells a pattern's tables apart. */
  readonly origin?: [Origin] extends [never] ? string : Origin;
  /** `"latest"` skips the snapshot, so the table holds only the rows that change from now on. */
  readonly from?: "snapshot" | "latest";
  /** `"repair"` lets a job that reads the table's events go on after a gap in the log, without those events. */
  readonly onGap?: "stop" | "repair";
}
/** The options of `database.sink`. */
export interface SinkOptions<Key extends string = string> {
  /**
   * The columns that identify a row, which need a unique index. For a table the default is the target's
   * primary key. A stream without a key is appended, and with one each event replaces the row of its key.
   */
  readonly key?: Key | readonly Key[];
  /** `"replace"` lets the job's first delivery delete the rows that the target already has. */
  readonly existing?: "refuse" | "replace";
  /**
   * What to write in place of a NUL character, which PostgreSQL's text and `jsonb` cannot hold. `""` drops it. By
   * default, and always in a key, a NUL stops the job.
   */
  readonly replaceNul?: string;
  /**
   * By default the target's triggers do not alter a plain copy of a source's table. `"fire"` lets them, as they may
   * for any computed result.
   */
  readonly triggers?: "auto" | "fire";
}
/** A MySQL, MariaDB or PostgreSQL database, to read from or write to. `Tables` has each table's row type. */
export declare class Database<out Tables = unknown> {
  #private;
  /**
   * A table: first its snapshot, then every change in the log. A regular expression reads sharded tables as one.
   *
   * @example
   * postgres<Shop>(url).table("orders", { columns: ["order_id", "product_id"] });
   * postgres(url).table<Order>("orders");
   * postgres(url).table<Order, "order_id">("orders", { columns: ["order_id"] });
   */
  table<T = Row, Column extends keyof RowOf<Tables, Name, T> & string = never, Origin extends string = never, Name extends TableName<Tables> = never>(name: IfInferred<Name, Name, TableName<Tables>>, options?: TableOptions<NoInfer<T>, Column, Origin, Name>): Table<WithOrigin<Narrowed<RowOf<Tables, NoInfer<Name>, T>, NoInfer<Column>>, NoInfer<Origin>>>;
  /**
   * Keeps an existing table equal to a job's output, exactly once and a whole epoch at a time.
   *
   * @example
   * details.to(postgres(url).sink("order_details", { key: ["order_id"] }));
   */
  sink<const Key extends string = never>(table: string, options?: SinkOptions<Key>): Destination<KeyedBy<NoInfer<Key>>>;
}
/**
 * A MySQL or MariaDB database, to read through its binlog or to write. `Tables` is the type that
 * `livejoin types` prints for it.
 *
 * @example
 * mysql<Shop>("mysql://user:password@host:3306/shop").table("products");
 */
export declare function mysql<Tables = unknown>(url: string, options?: DatabaseOptions): Database<Tables>;
/**
 * A PostgreSQL database, to read through logical replication or to write. `Tables` is the type that
 * `livejoin types` prints for it.
 *
 * @example
 * postgres<Shop>("postgres://user:password@host:5432/shop").table("orders");
 */
export declare function postgres<Tables = unknown>(url: string, options?: DatabaseOptions): Database<Tables>;
/** A file with one JSON value a line. */
interface JsonLines {
  /** Its rows. The stream ends with the file. An unreadable line is counted and kept with its reason. */
  stream<T = Row>(): Stream<T>;
  /** Writes a stream as one row a line, and a table as one change a line, exactly once. */
  sink(): Destination;
}
/**
 * A JSON Lines file, to read or to write.
 *
 * @example
 * jsonLines("clicks.jsonl").stream<Click>().to(jsonLines("copy.jsonl").sink());
 */
export declare function jsonLines(path: string): JsonLines;
/** The options of `kafka.stream`. */
export interface KafkaStreamOptions {
  /** Where a new job starts. The default is the oldest record that the topic holds. */
  readonly from?: "earliest" | "latest";
  /** `"text"` gives each value as a string, instead of reading it as JSON. */
  readonly format?: "json" | "text";
  /** Gives each event as a `KafkaMessage`, with its key, headers and timestamp. */
  readonly metadata?: boolean;
}
/** A record's key or a header's value: text if it is UTF-8 without a zero byte, and otherwise its bytes. */
export type KafkaBytes = string | Uint8Array | null;
/** A record with all that Kafka keeps of it. */
export interface KafkaMessage<T> {
  key: KafkaBytes;
  /** Null for a tombstone. */
  value: T | null;
  /** A header that is repeated has the list of its values, in order. */
  headers: Record<string, KafkaBytes | KafkaBytes[]>;
  partition: number;
  offset: number;
  /** In epoch milliseconds. */
  timestamp: number;
}
declare const PLAIN_TYPES: readonly ["bigint", "binary", "date", "decimal", "number", "time-millis", "time-micros", "timestamp-millis", "timestamp-micros", "timestamp-nanos", "timestamptz"];
/** How Debezium wrote a column. `decimal(2)` is base64 with that scale, and `bit(8)` is base64 of that width. */
export type DebeziumType = (typeof PLAIN_TYPES)[number] | `decimal(${number})` | `bit(${number})`;
/** The options of `kafka.table`, for rows of type `T`. The call supplies the other type arguments. */
export interface KafkaTableOptions<T, Column = never, Name = never> {
  /**
   * The columns to read, which are all that the rows' type then has. By default a row has those of its message.
   * Beside a row type, as in `table<Order>`, it must list all of that type's columns.
   */
  readonly columns?: ColumnList<T, Column, Name>;
  /** The columns that identify a row. By default its message's key does. */
  readonly key?: (keyof T & string) | readonly (keyof T & string)[];
  /** The types of columns whose messages carry no schema. Without one, such a value stays as the JSON has it. */
  readonly types?: { readonly [Column in keyof T & string]?: DebeziumType; };
  /** The longest that a change takes to reach Kafka. A quiet partition's watermark then trails the clock by that. */
  readonly idleAfter?: Duration;
  /** A commit time further ahead of the clock than this, a day by default, is ignored. The change still applies. */
  readonly maxAhead?: Duration;
}
/** The options of `kafka.sink`. */
export interface KafkaSinkOptions<Key extends string = string> {
  /** The columns of each record's key, which is a JSON object. A table needs them. */
  readonly key?: Key | readonly Key[];
  /** `"json"` writes the row, and `"debezium"` an envelope with the row before and after. */
  readonly format?: "json" | "debezium";
  /** The longest that writing one epoch may take. The default is 10 minutes. */
  readonly transactionTimeout?: Duration;
}
/** A user name and password for SASL. */
export interface SaslOptions {
  readonly mechanism: "PLAIN" | "SCRAM-SHA-256" | "SCRAM-SHA-512";
  readonly username: string;
  /** A function is called for every new connection. */
  readonly password: string | (() => string | Promise<string>);
}
/** The options of `kafka(brokers, options)`. */
export interface KafkaOptions {
  /** Connects with TLS and verifies each broker's certificate. */
  readonly tls?: boolean | TlsOptions | undefined;
  readonly sasl?: SaslOptions | undefined;
}
/**
 * A Kafka cluster, whose topics can be read and written.
 *
 * @example
 * kafka("broker1:9092,broker2:9092").table<Order>("shop.public.orders");
 */
export declare function kafka(brokers: string | readonly string[], options?: KafkaOptions): Kafka;
/** A Kafka cluster. The client library is loaded only in the threads that use it. */
export declare class Kafka {
  #private;
  constructor(brokers: string | readonly string[], options: KafkaOptions | undefined);
  /**
   * A topic's committed records as events. One that cannot be read is counted and kept with its reason.
   *
   * @example
   * kafka(brokers).stream<Click>("clicks").withEventTime("at", { outOfOrder: "5s" });
   */
  stream<T = Row>(topic: string, options: KafkaStreamOptions & {
    readonly metadata: true;
  }): Stream<KafkaMessage<T>>;
  stream<T = Row>(topic: string, options?: KafkaStreamOptions): Stream<T>;
  /**
   * A topic of Debezium's JSON change events as a table. What the topic already holds is its snapshot.
   *
   * @example
   * kafka(brokers).table<Order>("shop.public.orders", { types: { price: "decimal(2)" } });
   */
  table<T = Row, Column extends keyof T & string = never, Name extends string = never>(topic: IfInferred<Name, Name, string>, options?: KafkaTableOptions<NoInfer<T>, Column, Name>): Table<Narrowed<T, NoInfer<Column>>>;
  /**
   * Writes to an existing topic, exactly once for consumers that read only committed records.
   *
   * @example
   * details.to(kafka(brokers).sink("order-details", { key: "order_id", format: "debezium" }));
   */
  sink<const Key extends string = never>(topic: string, options?: KafkaSinkOptions<Key>): Destination<KeyedBy<NoInfer<Key>>>;
}
/**
 * Writes to standard output, at least once: a stream as one row a line, a table as one change a line.
 * With `key`, a table's changes are consolidated by those columns.
 *
 * @example
 * orders.to(print("Orders")); // Orders> {"op":"c","before":null,"after":{…}}
 */
export declare function print<const Key extends string = never>(label?: string, options?: {
  readonly key?: Key | readonly Key[];
}): Destination<KeyedBy<NoInfer<Key>>>;
/** A TCP server that sends text. */
interface Socket {
  /** Its lines, without blank ones. A socket cannot replay, so a crash loses what was not yet committed. */
  lines(): Stream<string>;
}
/**
 * Connects to a text server, such as `nc -lk 7777`, and connects again whenever the connection drops.
 *
 * @example
 * socket("127.0.0.1", 7777).lines();
 * socket("127.0.0.1:7777").lines();
 */
export declare function socket(server: string, port?: number | string): Socket;
/** A row that was rejected as late or unreadable, and goes to `rejected.jsonl`. */
interface Rejected {
  readonly kind: "late" | "unreadable";
  /** The operator or source that rejected it. */
  readonly at: string;
  readonly reason: string;
  readonly row: unknown;
}
/** One change that a sink has delivered. */
export interface TailedChange {
  /** Such as `sink-1`. */
  readonly sink: string;
  readonly epoch: number;
  /**
   * `{"op","before","after"}` on one line, as `toJson` writes it. A stream's event is a `"c"`. A very large row
   * is replaced by a string that holds its start.
   */
  readonly json: string;
  /** Whether changes were left out before this one. */
  readonly afterGap: boolean;
}
/** How a job is doing. Its figures are at most about a second old. */
export interface JobStatus {
  /** It is `loading` while the first snapshots are read. */
  readonly state: "starting" | "loading" | "running" | "restarting" | "stopped" | "failed";
  /** Why the job is not healthy now. Empty if it is. */
  readonly problems: readonly Problem[];
  /** What is worth knowing and is no problem, such as that results wait for a watermark. */
  readonly notes: readonly Note[];
  /** When this status was taken. */
  readonly time: number;
  readonly launchedAt: number;
  /** The last epoch that was committed. */
  readonly epoch: number;
  readonly restarts: number;
  /** Over the whole life of the job's state. */
  readonly lateRows: number;
  /** The rejected rows that were not late, over the whole life of the job's state. */
  readonly unreadableRows: number;
  /** Events that were more than `maxAhead` past the clock. They are kept, and move no watermark. */
  readonly aheadRows: number;
  /** The size of the state's files on disk. */
  readonly stateBytes: number;
  /** While a state of an earlier format is being converted, the part that is done, from 0 to 1. */
  readonly converted: number | null;
  /** The job as a graph, with every vertex after its inputs. Empty until the job's function has run. */
  readonly plan: readonly VertexStatus[];
  /** By name, such as `source-1`, `join-2` or `sink-1`. */
  readonly nodes: Readonly<Record<string, NodeStatus>>;
  readonly sources: readonly SourceStatus[];
  readonly sinks: readonly SinkStatus[];
  /** From the closing of an epoch to its commit. */
  readonly commitSeconds: Histogram;
  /** The last failure, even one that a retry has overcome. */
  readonly lastError: string | null;
  readonly lastErrorAt: number | null;
}
/** One reason why a job is not healthy. */
interface Problem extends Note {
  /** With an `error`, results have stopped coming. With a `warning`, they are delayed. */
  readonly severity: "error" | "warning";
}
/** A sentence or two about a job, or about one part of it. */
interface Note {
  /** The source, operator or sink, by name. Null for the job as a whole. */
  readonly node: string | null;
  readonly message: string;
}
/** One table, stream or sink of the plan. */
interface VertexStatus {
  /** Such as `input-1`, `map-1`, `join-2` or `sink-1`. */
  readonly name: string;
  /** An `input` is one table or stream of a source. A `step` has no state, and an `operator` has. */
  readonly role: "input" | "step" | "operator" | "late" | "sink";
  /** Whether its output is a table or a stream. For a sink, its input. */
  readonly kind: "table" | "stream";
  /** A table's name, a path, or a method such as `join`. */
  readonly label: string;
  readonly inputs: readonly string[];
  /** The name of an input's source. */
  readonly source: string | null;
  /**
   * Inserts, updates and deletes. For a sink, those that its target has taken. An operator's output also has interim
   * results that cancel out before they are delivered. Rows that a restart repeats count again.
   */
  readonly rowsIn: number;
  readonly rowsOut: number;
  /** The sources that an operator on event time takes its watermark from, by name. */
  readonly watermarkHolders: readonly string[];
}
/** How one source, operator or sink is doing, summed over its partitions. */
interface NodeStatus {
  /** The rows that it has taken in, as of the last commit. */
  readonly rows: number;
  /** The number of entries in its state. */
  readonly stateSize: number;
  /** As of the last commit. It is the earliest time of a `Date` before any, and the latest after the end. */
  readonly watermark: number;
  /** How long its output has waited for room, averaged over its partitions. */
  readonly backPressureSeconds: number;
  /** An operator's instances. */
  readonly partitions: readonly PartitionStatus[];
}
/** One partition's instance of an operator. */
interface PartitionStatus {
  /** A measure of its work, in which an update counts twice, as the old row and the new. */
  readonly rowsIn: number;
  readonly stateSize: number;
  readonly watermark: number | null;
}
/** What is said of every source and sink. */
interface EndpointStatus {
  /** Such as `source-1` or `sink-1`. */
  readonly name: string;
  /** As messages call it. Holds no password. */
  readonly label: string;
  /** The failure on which it is retrying. */
  readonly error: string | null;
  readonly retries: number;
}
/** How one database, file, socket or topic is being read. */
interface SourceStatus extends EndpointStatus {
  /** It is `waiting` when its snapshots are loaded and another source's are not. */
  readonly state: "connecting" | "loading" | "waiting" | "reading" | "retrying" | "ended" | "stopped";
  readonly connected: boolean;
  /** What it is paused for: a sink that is behind, or another source's watermark. */
  readonly pausedFor: "sink" | "watermark" | null;
  /** The place up to which it has read, as its server writes it. */
  readonly position: string | null;
  readonly lagSeconds: number | null;
  readonly lagBytes: number | null;
  readonly lagRows: number | null;
  /** The least watermark of its tables and streams, after any `withEventTime`. */
  readonly watermark: number | null;
  /** The parts of a source that has several, such as a topic. */
  readonly partitions: readonly SourcePartitionStatus[];
  /** The tables that are being loaded, at the start or in a repair. */
  readonly snapshots: readonly SnapshotStatus[];
}
/** One part of a source. */
interface SourcePartitionStatus {
  readonly name: string;
  readonly position: string | null;
  readonly lagRows: number | null;
  readonly watermark: number | null;
}
/** How far one table's snapshot has got. */
interface SnapshotStatus {
  readonly table: string;
  readonly rows: number;
  /** From the server's statistics, so `rows` may pass it. */
  readonly estimatedRows: number | null;
  readonly done: boolean;
}
/** How one output is being delivered. */
interface SinkStatus extends EndpointStatus {
  /** The output that is committed and not yet delivered. */
  readonly backlogBytes: number;
  /** How long the oldest of it has waited. */
  readonly backlogSeconds: number;
  /**
   * How far the target is behind its sources: the age of the oldest change that it lacks. Null unless the job runs,
   * and while a source cannot tell, such as a topic that has yet to be read up to its end.
   */
  readonly lagSeconds: number | null;
  /** For each epoch, from the reading of its oldest row to its delivery, plus the lag of that row's source. */
  readonly latencySeconds: Histogram;
}
/** Durations in seconds. */
interface Histogram {
  /** For each bound, in rising order, the number of durations that are no longer. */
  readonly buckets: readonly {
    readonly upTo: number;
    readonly count: number;
  }[];
  readonly count: number;
  readonly sum: number;
}
/** One line of a job's log. */
export interface LogEntry {
  /** In epoch milliseconds. */
  readonly time: number;
  /** A `warn` is about a retry, a rejected row, or something else that the user may have to act on. */
  readonly level: "info" | "warn";
  /** The job's name. */
  readonly job: string;
  readonly message: string;
}
/** How to run a job. Each option but `log` and `onLog` has a flag of the same name. */
export interface RunOptions {
  /** Values for the job's parameters. They take precedence over environment variables. */
  readonly params?: Readonly<Record<string, string>>;
  /** By default, the name of the job's file. */
  readonly name?: string;
  /** The state folder. By default `.livejoin/<name>`. */
  readonly state?: string;
  /** The number of partition threads. By default it follows the cores. */
  readonly parallelism?: number;
  /** The budget for state held in memory, in bytes or as text such as `"512MB"`. The rest is read from disk. */
  readonly memory?: number | string;
  /** Kafka's brokers, as `host:port,host:port`. All processes that name them share the job, and its `parallelism`. */
  readonly cluster?: string | undefined;
  /** Stop once all that the sources held at the start has been committed and delivered. */
  readonly untilCaughtUp?: boolean;
  readonly rebuild?: boolean;
  readonly keepState?: boolean;
  /** Takes diagnostics, which otherwise go to standard error. */
  readonly log?: (message: string) => void;
  /** Like `log`, with each diagnostic's time and level. */
  readonly onLog?: (entry: LogEntry) => void;
}
/** A running job. */
export interface JobHandle {
  /** Resolves when the job has ended or been stopped. Rejects with a `JobError` if it failed. */
  readonly done: Promise<void>;
  /** Commits what has been read, delivers it, and gives `done`. */
  stop(): Promise<void>;
  status(): JobStatus;
  /**
   * A sample of what the sinks deliver from now on: up to 100 changes a second for each. It ends with the job.
   * Cancel it when you are done. A reader that falls behind misses changes, and never slows the job.
   *
   * @example
   * for await (const { sink, json } of job.tail()) console.log(sink, json);
   */
  tail(): ReadableStream<TailedChange>;
}
/**
 * Starts the job that a file exports, with this thread as its coordinator.
 *
 * @example
 * const job = runJob("jobs/order-details.ts", { params: { ORDERS_URL: url } });
 * await job.stop();
 */
export declare function runJob(file: string | URL, options?: RunOptions): JobHandle;
/**
 * Inside a stream's `map`, `filter` or `flatMap`: sets the current row aside as unreadable. The row is
 * counted and kept with `reason` in `rejected.jsonl`, and the job goes on.
 *
 * @example
 * lines.map((line) => (line.includes(",") ? line.split(",") : reject("expected a comma")));
 */
export declare function reject(reason: string): never;
/** Picks the rows that have these values in these columns. */
type Where = Readonly<Row>;
/** The options of `testJob`. */
export interface TestOptions {
  /** The number of partitions, 1 by default. */
  readonly parallelism?: number;
  /** The time at which the test's clock starts, in epoch milliseconds. 0 by default. */
  readonly time?: number;
  /** The column types that a database would report, such as `{ orders: { id: "number", price: "decimal" } }`. */
  readonly columns?: Readonly<Record<string, Readonly<Record<string, ValueKind>>>>;
  /** A source of numbers in [0, 1), which varies the order in which partitions work. */
  readonly random?: () => number;
}
/**
 * Runs a job inside a unit test, with no servers and no threads. Parameters with `URL` in their name need not be given.
 *
 * @example
 * const test = testJob(job);
 * test.insert("products", { id: 101, name: "ball" }).insert("orders", { order_id: 1, product_id: 101 });
 * expect(test.rows("order_details")).toEqual([{ order_id: 1, product_id: 101, product_name: "ball" }]);
 */
export declare function testJob(job: Job | JobFunction, params?: Readonly<Record<string, string>>, options?: TestOptions): JobTest;
/**
 * A job under test. Name a source by its table, path, `host:port` or custom name, and an output by its
 * label, table or path. All changes up to the next read, `commit` or `advance` are one epoch.
 */
export declare class JobTest {
  #private;
  /** Gives a table the rows that it has when the job starts. Call it before anything else. */
  snapshot(table: string, ...rows: object[]): this;
  /** Inserts rows, written as the job should see them. */
  insert(table: string, ...rows: object[]): this;
  /** Sets `changes` in the rows that have the values in `where`. */
  update(table: string, where: Where, changes: Readonly<Row>): this;
  /** Deletes the rows that have the values in `where`. */
  delete(table: string, where: Where): this;
  /** Adds events to a stream. */
  push(stream: string, ...events: unknown[]): this;
  /** Ends the named sources, or all. Their watermark becomes infinite. */
  end(...sources: string[]): this;
  /** Commits, then moves the clock: processing time, `ts_ms`, and with it the tables' watermarks. */
  advance(duration: Duration): this;
  /** Ends the epoch, so that watermarks move and results come out. */
  commit(): this;
  /** Commits, then starts again from the stored state, as after a crash. */
  restart(parallelism?: number): this;
  /** A table's current rows, or all of a stream's events so far. A job with one output need not name it. */
  rows<T = Row>(output?: string): T[];
  /** Every change that an output has been given. */
  changes<T = Row>(output?: string): RowChange<T>[];
  /** The rows that were late or unreadable, with the reasons. */
  rejected(): Rejected[];
  /** The number of entries that the job's joins and aggregates hold. */
  stateSize(): number;
}
/** A row of the conformance suite's workload. */
export interface ConformanceRow {
  /** The key, a 32-bit integer. */
  readonly id: number;
  /** Numbers the rows in the order in which they were written. An update gives its row a new number. */
  readonly seq: number;
  /** Up to 100 characters, among them quotes, line feeds and emoji. */
  readonly note: string;
}
/** What the conformance suite needs to know of any connector. */
export interface ConformanceOptions {
  /**
   * The path or URL of a module whose default export makes the connector, as in
   * `export default ({ param }) => mySink(param("URL"))`. It is a module because the jobs run in other processes.
   */
  readonly connector: string | URL;
  /** What that function's `param` reads. */
  readonly params?: Readonly<Record<string, string>>;
  /** A table's rows are inserted, updated and deleted by their `id`. A stream's are only added. */
  readonly kind: "table" | "stream";
  /** What the connector promises across a crash. Only a stream's source may be `"at-most-once"`. */
  readonly delivery: "exactly-once" | "at-least-once" | "at-most-once";
  /** Promises that the output always shows a whole number of transactions, in order. It needs `"exactly-once"`. */
  readonly atomic?: boolean;
  /** Promises that a stale copy of the job, from a copied state folder, cannot spoil its successor's output. */
  readonly fenced?: boolean;
  /** Decides the workload and the order of the faults. By default it is random. A failure gives it. */
  readonly seed?: number;
  /** How many times the job is killed at each hand-over of a commit and a delivery. The default is 1. */
  readonly rounds?: number;
  /** How long a running job may take to show a row before the row counts as lost. The default is 30,000. */
  readonly timeoutMs?: number;
  /** The command that runs a TypeScript file, such as `["deno", "run", "-A"]`. By default, the current runtime. */
  readonly runtime?: readonly string[];
}
/** The options of `testSource`. The connector's module gives a `Table` or a `Stream` of `ConformanceRow`. */
export interface SourceTestOptions extends ConformanceOptions {
  /** Commits one transaction to the system that the source reads. A stream is given only insertions. */
  write(changes: readonly RowChange<ConformanceRow>[]): unknown;
  /** The source ends with its input, as a file's does. The whole workload is then written before the first start. */
  readonly finite?: boolean;
}
/** A target's rows, or its changes in the order in which they were written. */
export type TargetContents = readonly ConformanceRow[] | readonly RowChange<ConformanceRow>[];
/** The options of `testSink`. The connector's module gives a `Destination` for `ConformanceRow`. */
export interface SinkTestOptions extends ConformanceOptions {
  /**
   * Reads all that the target holds. It is called often, also while a job is writing or frozen, so it must not wait
   * for a writer. A call that throws is tried again. `stdout` is all that the jobs have printed.
   */
  read(output: {
    readonly stdout: string;
  }): TargetContents | Promise<TargetContents>;
  /** For a stream: its events repeat their `id`, and the target keeps only the last event of each. */
  readonly keyed?: boolean;
  /**
   * For a sink that holds a lock: ends the sessions of a frozen job, as the target's server would after a timeout.
   * Without it, that lock keeps the successor out, and what the job does on waking is not tested.
   */
  disconnect?(): unknown;
}
/** What a connector that passed the conformance suite went through. */
export interface ConformanceReport {
  readonly seed: number;
  /** How many rows were inserted or updated. */
  readonly rows: number;
  /** What was done to the job, in order, such as `"killed at before-commit"`. */
  readonly steps: readonly string[];
}
/**
 * Runs a sink in real jobs, kills, restarts and fences them, and compares the target with a model all along.
 * It rejects with an error that says what broke and gives the seed. The target must be empty at first.
 *
 * @example
 * await testSink({
 *   connector: new URL("./make-sink.ts", import.meta.url),
 *   kind: "table",
 *   delivery: "exactly-once",
 *   atomic: true,
 *   fenced: true,
 *   read: () => database.query("SELECT id, seq, note FROM target"),
 * });
 */
export declare function testSink(options: SinkTestOptions): Promise<ConformanceReport>;
/**
 * Runs a source in real jobs, kills, restarts and fences them, and compares every epoch of their output with a model.
 * It rejects with an error that says what broke and gives the seed. The source must be empty at first.
 *
 * @example
 * await testSource({
 *   connector: new URL("./make-source.ts", import.meta.url),
 *   kind: "stream",
 *   delivery: "exactly-once",
 *   write: (changes) => queue.send(changes.map(({ after }) => after)),
 * });
 */
export declare function testSource(options: SourceTestOptions): Promise<ConformanceReport>;
export { Key$1 as Key };