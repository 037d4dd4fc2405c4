// The parameters that people write in connection URLs, for libpq, JDBC, Prisma and other drivers.
// Names are matched without regard to case, `-` and `_`. Any name that is not here is refused.

import type { Dialect } from "./url.ts";

/** How livejoin treats each parameter in one dialect's URLs. */
export interface ParameterSpec {
  /** The parameters that take effect. */
  readonly supported: readonly string[];
  /** Maps another driver's name for a supported parameter to the name that is used here. */
  readonly aliases: Readonly<Record<string, string>>;
  /** Parameters that only tune another driver (its pool, timeouts, caches or value conversion). */
  readonly ignored: readonly string[];
  /** The allowed values of a parameter. One that is not in `supported` is accepted with these, and has no effect. */
  readonly values: Readonly<Record<string, readonly string[]>>;
  /** For an unsupported parameter, the text that tells the user what to do instead. */
  readonly advice: Readonly<Record<string, string>>;
  /** Maps each environment variable to the parameter that it supplies when the URL leaves that out. */
  readonly variables: Readonly<Record<string, string>>;
}

const BOOLEANS = ["true", "false", "1", "0"];

const words = (text: string): string[] => text.trim().split(/\s+/);

const SHARED = {
  supported: words(`
    host port user password dbname sslmode requiressl sslrootcert sslcert sslkey sslpassword sslaccept`),
  aliases: {
    username: "user",
    database: "dbname",
    ssl: "sslmode",
    useSSL: "sslmode",
    tls: "sslmode",
    "ssl-ca": "sslrootcert",
    serverSslCert: "sslrootcert",
  },
  ignored: words(`
    connect_timeout socket_timeout loginTimeout timeout tcpKeepAlive tcpNoDelay
    connection_limit pool_timeout max_connection_lifetime max_idle_connection_lifetime statement_cache_size
    pool charset encoding characterEncoding useUnicode timezone serverTimezone autoReconnect reconnect`),
  values: { requiressl: BOOLEANS, sslaccept: ["strict", "accept_invalid_certs"] },
  advice: { sslidentity: "Give the client's certificate and key as PEM files, in sslcert and sslkey." },
};

const POSTGRES: ParameterSpec = {
  supported: [
    ...SHARED.supported,
    ...words(`
      options search_path schema application_name channel_binding require_auth target_session_attrs sslfactory`),
  ],
  aliases: { ...SHARED.aliases, currentSchema: "search_path", targetServerType: "target_session_attrs" },
  ignored: [
    ...SHARED.ignored,
    ...words(`
      keepalives keepalives_idle keepalives_interval keepalives_count tcp_user_timeout client_encoding
      fallback_application_name load_balance_hosts hostRecheckSeconds sslcompression sslnegotiation
      statement_timeout idle_in_transaction_session_timeout cancelSignalTimeout
      prepareThreshold preparedStatementCacheQueries preparedStatementCacheSizeMiB preferQueryMode
      reWriteBatchedInserts defaultRowFetchSize adaptiveFetch binaryTransfer stringtype autosave
      assumeMinServerVersion loggerLevel loggerFile logServerErrorDetail sendBufferSize receiveBufferSize
      pool_max_conns pool_min_conns default_query_exec_mode uselibpqcompat supa workaround`),
  ],
  values: {
    ...SHARED.values,
    channel_binding: ["disable", "prefer", "require"],
    target_session_attrs: ["any", "primary", "read-write", "master", "preferPrimary"],
    sslfactory: ["org.postgresql.ssl.NonValidatingFactory", "org.postgresql.ssl.DefaultJavaSSLFactory"],
    gssencmode: ["disable", "allow", "prefer"],
    ssl_min_protocol_version: ["TLSv1", "TLSv1.1", "TLSv1.2"],
    sslsni: ["1"],
    pgbouncer: ["false"],
  },
  advice: {
    ...SHARED.advice,
    hostaddr: "Give the address as the host, and the certificate's name as the option tls.servername.",
    passfile: "Name the file in PGPASSFILE.",
    service: "Write the service's parameters in the URL.",
    target_session_attrs: "A job needs the primary, to read as well as to write.",
    pgbouncer: "It marks a pooler in transaction mode. Connect directly, or for a sink in session mode.",
  },
  variables: {
    PGHOST: "host",
    PGHOSTADDR: "hostaddr",
    PGPORT: "port",
    PGDATABASE: "dbname",
    PGUSER: "user",
    PGPASSWORD: "password",
    PGSERVICE: "service",
    PGOPTIONS: "options",
    PGAPPNAME: "application_name",
    PGSSLMODE: "sslmode",
    PGREQUIRESSL: "requiressl",
    PGSSLROOTCERT: "sslrootcert",
    PGSSLCERT: "sslcert",
    PGSSLKEY: "sslkey",
    PGSSLCRL: "sslcrl",
    PGSSLCRLDIR: "sslcrldir",
    PGSSLMINPROTOCOLVERSION: "ssl_min_protocol_version",
    PGCHANNELBINDING: "channel_binding",
    PGREQUIREAUTH: "require_auth",
    PGREQUIREPEER: "requirepeer",
    PGGSSENCMODE: "gssencmode",
    PGTARGETSESSIONATTRS: "target_session_attrs",
  },
};

const MYSQL: ParameterSpec = {
  supported: [
    ...SHARED.supported,
    ...words(
      "socket verifyServerCertificate trustServerCertificate allowPublicKeyRetrieval serverRSAPublicKeyFile",
    ),
  ],
  aliases: {
    ...SHARED.aliases,
    socketPath: "socket",
    unix_socket: "socket",
    localSocket: "socket",
    "get-server-public-key": "allowPublicKeyRetrieval",
    "server-public-key-path": "serverRSAPublicKeyFile",
  },
  ignored: [
    ...SHARED.ignored,
    ...words(`
      readTimeout writeTimeout maxReconnects failOverReadOnly waitForConnections queueLimit
      cachePrepStmts prepStmtCacheSize prepStmtCacheSqlLimit useServerPrepStmts cacheServerConfiguration
      cacheResultSetMetadata useLocalSessionState elideSetAutoCommits maintainTimeStats interpolateParams
      rewriteBatchedStatements useBulkStmts useCursorFetch defaultFetchSize useCompression compress
      allowMultiQueries multiStatements multipleStatements allowLoadLocalInfile maxAllowedPacket
      characterSetResults connectionCollation collation connectionTimeZone forceConnectionTimeZoneToSession
      preserveInstants useLegacyDatetimeCode useJDBCCompliantTimezoneShift useTimezone parseTime loc
      zeroDateTimeBehavior tinyInt1isBit yearIsDateType dateStrings supportBigNumbers bigNumberStrings
      decimalNumbers useAffectedRows nullCatalogMeansCurrent useInformationSchema createDatabaseIfNotExist
      permitMysqlScheme connectionAttributes allowNativePasswords allowCleartextPasswords enableCleartextPlugin`),
  ],
  values: {
    ...SHARED.values,
    verifyServerCertificate: BOOLEANS,
    trustServerCertificate: BOOLEANS,
    allowPublicKeyRetrieval: BOOLEANS,
  },
  advice: {
    ...SHARED.advice,
    schema: "Name the database in the URL's path.",
    sessionVariables: "A job sets the variables that it depends on itself.",
    trustCertificateKeyStoreUrl: "Give the CA as a PEM file, in sslrootcert.",
  },
  variables: {},
};

export const PARAMETER_SPECS: Readonly<Record<Dialect, ParameterSpec>> = { mysql: MYSQL, postgres: POSTGRES };
