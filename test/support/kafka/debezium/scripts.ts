/** What happens in a database while Debezium records it. The last change is to the table `done`. */
export interface Script {
  /** Run before the snapshot. */
  readonly setup: string;
  /** One transaction each. */
  readonly changes: readonly string[];
}

const POSTGRES_VALUES = `
  -32768, 2147483647, 9007199254740993, -1234567.80, 0.000001230, 0.1, 1e300, true,
  '2024-02-29', '01:02:03.0004', '23:59:59.5', '2024-03-01 08:00:00.000001', '1969-12-31 23:59:59.123',
  '2024-03-01 08:00:00.5+08', 'ab', 'héllo 🌍', '\\x00ff10', '{"a":  1}', '{"b": [1, 2.50]}',
  'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', 'happy', B'1', B'1000000011', B'${"1".padEnd(39, "0")}1',
  '{1,NULL,3}', '{1.50,-2.25}', '{"a b",c}', '{"2024-03-01 08:00:00"}', '{9007199254740993}', '10.0.0.0/8', '[1,5)'`;
const POSTGRES_EXTREMES = `
  (id, big, price, free, single, wide, day, clock, moment, instant, bytes, integers)
  VALUES (ID, 7, 0, -12345678901234567890123456789.5, 'NaN', '-Infinity', '0001-01-01', '24:00:00',
    '9999-12-31 23:59:59.999999', '1900-01-01 00:00:00+00', '', '{}')`;
const FAR_TIMES = `(id, moment, short_moment, instant, day) 
  VALUES (ID, 'infinity', '-infinity', '-infinity', 'infinity'), (ID + 1, '-infinity', 'infinity', 'infinity', '-infinity')`;

/** For PostgreSQL. */
export const POSTGRES_SCRIPT: Script = {
  setup: `
    CREATE TYPE mood AS ENUM ('sad', 'happy');
    CREATE TABLE kinds (
      id int PRIMARY KEY, small smallint, medium int, big bigint, price numeric(10,2), free numeric,
      single real, wide double precision, flag boolean, day date, clock time, short_clock time(3),
      moment timestamp, short_moment timestamp(3), instant timestamptz, padded char(4), words text, bytes bytea,
      doc json, binary_doc jsonb, uid uuid, feeling mood, one_bit bit(1), bits bit(10), many_bits bit(40),
      integers int[], prices numeric(5,2)[], texts text[], moments timestamp[], bigs bigint[], net cidr, span int4range);
    INSERT INTO kinds VALUES (1, ${POSTGRES_VALUES});
    INSERT INTO kinds ${POSTGRES_EXTREMES.replace("ID", "2")};
    INSERT INTO kinds ${FAR_TIMES.replaceAll("ID", "3")};

    CREATE TABLE notes (id int PRIMARY KEY, title text NOT NULL, body text, scan bytea, tags text[], counts int[], doc jsonb,
      uids uuid[], bigs bigint[]);
    ALTER TABLE notes ALTER body SET STORAGE EXTERNAL, ALTER scan SET STORAGE EXTERNAL, ALTER tags SET STORAGE EXTERNAL,
      ALTER counts SET STORAGE EXTERNAL, ALTER doc SET STORAGE EXTERNAL, ALTER uids SET STORAGE EXTERNAL,
      ALTER bigs SET STORAGE EXTERNAL;
    INSERT INTO notes (id, title) VALUES (1, 'truncated');

    CREATE TABLE lines (order_id int, line int, item text, PRIMARY KEY (order_id, line));
    ALTER TABLE lines REPLICA IDENTITY FULL;
    INSERT INTO lines VALUES (1, 1, 'bolt'), (1, 2, 'nut');

    CREATE TABLE keyless (item text);
    INSERT INTO keyless VALUES ('washer');
    CREATE TABLE done (id int PRIMARY KEY);`,
  changes: [
    `INSERT INTO kinds VALUES (11, ${POSTGRES_VALUES})`,
    `INSERT INTO kinds ${POSTGRES_EXTREMES.replace("ID", "12")}`,
    `INSERT INTO kinds ${FAR_TIMES.replaceAll("ID", "13")}`,
    // Only in the log, because Debezium's snapshot gets dates BC wrong.
    "INSERT INTO kinds (id, moment, short_moment, day) VALUES (15, '0044-03-15 12:00:00.5 BC', '12345-01-01', '0044-03-15 BC')",
    "TRUNCATE notes",
    `INSERT INTO notes VALUES (2, 'long', repeat('x', 2100), repeat('y', 2100)::bytea, ARRAY[repeat('z', 2100)],
      array_fill(7, ARRAY[600]), to_jsonb(repeat('j', 2100)),
      array_fill('a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid, ARRAY[140]), array_fill(8, ARRAY[300]))`,
    "INSERT INTO notes (id, title, body) VALUES (3, 'deleted', 'short')",
    "UPDATE notes SET title = 'renamed' WHERE id = 2",
    "DELETE FROM notes WHERE id = 3",
    "UPDATE notes SET id = 4 WHERE id = 2",
    "UPDATE lines SET item = 'screw' WHERE line = 1",
    "UPDATE lines SET line = 3 WHERE line = 2",
    "INSERT INTO lines VALUES (2, 1, 'gone'); DELETE FROM lines WHERE order_id = 2",
    "ALTER TABLE lines ADD amount numeric(4,1); UPDATE lines SET amount = 2.5",
    "INSERT INTO done VALUES (1)",
  ],
};

const MARIADB_VALUES = `
  -128, true, 4294967295, 9007199254740993, -1234567.80, 0.1, 1e300, '2024-02-29', '-838:59:58.999600', '01:02:03',
  '2024-03-01 08:00:00.000001', '1969-12-31 23:59:59', '2024-03-01 08:00:00.5', 2024, 'héllo 🌍', x'00ff10',
  '{"a":  1}', 'happy', 'a,c', b'1', b'1000000011', b'${"1".padEnd(39, "0")}1'`;

/** For MariaDB. */
export const MARIADB_SCRIPT: Script = {
  setup: `
    CREATE TABLE kinds (
      id int PRIMARY KEY, tiny tinyint, flag boolean, medium int unsigned, big bigint, price decimal(10,2),
      single float, wide double, day date, clock time(6), short_clock time, moment datetime(6), short_moment datetime,
      instant timestamp(3) NULL, vintage year, words text, bytes blob, doc json, feeling enum('sad', 'happy'),
      letters set('a', 'b', 'c'), one_bit bit(1), bits bit(10), many_bits bit(40));
    INSERT INTO kinds VALUES (1, ${MARIADB_VALUES});
    INSERT INTO kinds (id) VALUES (2);

    CREATE TABLE \`lines\` (order_id int, line int, item text, PRIMARY KEY (order_id, line));
    INSERT INTO \`lines\` VALUES (1, 1, 'truncated');
    CREATE TABLE done (id int PRIMARY KEY);`,
  changes: [
    `INSERT INTO kinds VALUES (11, ${MARIADB_VALUES})`,
    "TRUNCATE `lines`",
    "INSERT INTO `lines` VALUES (1, 1, 'bolt'), (1, 2, 'nut'), (2, 1, 'gone')",
    "UPDATE `lines` SET item = 'screw' WHERE order_id = 1 AND line = 1",
    "UPDATE `lines` SET line = 3 WHERE line = 2",
    "DELETE FROM `lines` WHERE order_id = 2",
    "INSERT INTO done VALUES (1)",
  ],
};
