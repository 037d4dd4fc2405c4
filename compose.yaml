# MySQL and PostgreSQL, set up for capture and loaded with the rows of the example jobs.
#
#   docker compose up --wait
#   export PRODUCTS_URL=mysql://root:livejoin@127.0.0.1:3306/flinkcdc_product_manage
#   export ORDERS_URL=postgres://postgres:livejoin@127.0.0.1:5432/flinkcdc_order_manage
#   npx bun start
#
# The MySQL database also serves as CLASSES_URL, and the PostgreSQL one as TARGET_URL.
name: livejoin

services:
  mysql:
    image: mysql:8.4
    # The binary log is on, in row format, by default.
    command:
      - --server-id=1
      - --binlog-row-image=FULL
      - --binlog-row-metadata=FULL
      - --gtid-mode=ON
      - --enforce-gtid-consistency=ON
      - --character-set-server=utf8mb4
    environment:
      MYSQL_ROOT_PASSWORD: livejoin
      MYSQL_DATABASE: flinkcdc_product_manage
    ports:
      - 127.0.0.1:3306:3306
    volumes:
      - ./jobs/demo/seeds/products.sql:/docker-entrypoint-initdb.d/products.sql:ro
      - ./jobs/demo/seeds/classes.sql:/docker-entrypoint-initdb.d/classes.sql:ro
    healthcheck:
      # Over TCP, because the server that loads the rows listens only on a socket.
      test:
        [
          CMD-SHELL,
          'MYSQL_PWD="$$MYSQL_ROOT_PASSWORD" mysql --host=127.0.0.1 --user=root --execute="SELECT 1"',
        ]
      interval: 2s
      retries: 60

  postgres:
    image: postgres:17
    command: [postgres, -c, wal_level=logical, -c, max_replication_slots=20, -c, max_wal_senders=20]
    environment:
      POSTGRES_PASSWORD: livejoin
      POSTGRES_DB: flinkcdc_order_manage
    ports:
      - 127.0.0.1:5432:5432
    volumes:
      - ./jobs/demo/seeds/orders.sql:/docker-entrypoint-initdb.d/orders.sql:ro
      - ./jobs/demo/seeds/order-details.sql:/docker-entrypoint-initdb.d/order-details.sql:ro
    healthcheck:
      # Over TCP, for the same reason.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=postgres]
      interval: 2s
      retries: 60
