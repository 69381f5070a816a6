/* SQLite in memory: inserts, an index, a join and an aggregate. The size is a number of rows. */
#include <sqlite3.h>

#include "driver.h"

enum { CUSTOMERS = 97 };

static sqlite3 *db;

static void execute(const char *sql) {
    if (sqlite3_exec(db, sql, NULL, NULL, NULL) != SQLITE_OK)
        require(0, sqlite3_errmsg(db));
}

static sqlite3_stmt *prepare(const char *sql) {
    sqlite3_stmt *statement;
    if (sqlite3_prepare_v2(db, sql, -1, &statement, NULL) != SQLITE_OK)
        require(0, sqlite3_errmsg(db));
    return statement;
}

static void insert(sqlite3_stmt *statement, long first, long second) {
    sqlite3_bind_int64(statement, 1, first);
    sqlite3_bind_int64(statement, 2, second);
    require(sqlite3_step(statement) == SQLITE_DONE, "inserting a row");
    sqlite3_reset(statement);
}

int main(int argc, char **argv) {
    static long expected[CUSTOMERS];
    size_t size = size_argument(argc, argv, 2000);
    require(sqlite3_open(":memory:", &db) == SQLITE_OK, "opening the database");
    execute("CREATE TABLE customers(id INTEGER PRIMARY KEY, name TEXT);"
            "CREATE TABLE orders(id INTEGER PRIMARY KEY, customer INTEGER, amount INTEGER);"
            "CREATE INDEX by_customer ON orders(customer);"
            "BEGIN");
    sqlite3_stmt *customer = prepare("INSERT INTO customers VALUES(?, printf('customer %x', ?))");
    for (long id = 0; id < CUSTOMERS; id++)
        insert(customer, id, id * 7919);
    sqlite3_stmt *order = prepare("INSERT INTO orders(customer, amount) VALUES(?, ?)");
    long total = 0;
    for (size_t row = 0, state = 1; row < size; row++) {
        state = state * 48271 % 2147483647;
        long amount = 1 + state % 1000;
        insert(order, state % CUSTOMERS, amount);
        expected[state % CUSTOMERS] += amount, total += amount;
    }
    execute("COMMIT");

    sqlite3_stmt *query = prepare("SELECT customer, sum(amount) AS spent FROM orders JOIN customers "
                                  "ON customer = customers.id GROUP BY name ORDER BY spent DESC");
    long found = 0;
    for (long previous = total; sqlite3_step(query) == SQLITE_ROW; found += previous) {
        long spent = sqlite3_column_int64(query, 1);
        require(spent == expected[sqlite3_column_int(query, 0)] && spent <= previous, "a customer's sum");
        previous = spent;
    }
    require(found == total, "the sum of all orders");
    printf("%zu orders worth %ld\n", size, found);
    return 0;
}
