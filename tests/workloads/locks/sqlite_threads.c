/* Four threads share one connection to the system's SQLite, which guards it with a mutex on the heap.
 * Truth: monthly_report holds that mutex for nearly all of the time that it is held, and find_order waits for it.
 * It prints the mutex's address. */
#include "../workload.h"

#include <sqlite3.h>
#include <stdatomic.h>

static sqlite3 *database;
static atomic_bool is_over;
static atomic_long lookups;

INLINED void execute(const char *sql)
{
    MUST(sqlite3_exec(database, sql, NULL, NULL, NULL) == SQLITE_OK);
}

FRAME static void find_order(void)
{
    execute("SELECT total FROM orders WHERE id = 4242");
    lookups++;
}

FRAME static void monthly_report(void)
{
    execute("SELECT customer, sum(total) FROM orders GROUP BY customer ORDER BY 2 DESC LIMIT 10");
}

static void *serve(void *argument)
{
    for (; !is_over; usleep(2000))
        find_order();
    return argument;
}

static void *report(void *argument)
{
    for (; !is_over; usleep(50000))
        monthly_report();
    return argument;
}

int main(int argc, char **argv)
{
    MUST(sqlite3_open_v2(":memory:", &database, SQLITE_OPEN_READWRITE | SQLITE_OPEN_FULLMUTEX, NULL) == SQLITE_OK);
    execute("CREATE TABLE orders (id INTEGER PRIMARY KEY, customer, total);"
            "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 100000)"
            "INSERT INTO orders SELECT i, i * 7919 % 5000, i % 97 FROM n");
    pthread_t threads[4];
    for (int i = 0; i < 4; i++) {
        threads[i] = start_thread(i ? serve : report, NULL);
        pthread_setname_np(threads[i], i ? "server" : "reporter");
    }
    printf("mutex\t%p\n", (void *)sqlite3_db_mutex(database));
    sleep_until(ready(argc, argv));
    is_over = true;
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    printf("lookups=%ld\n", lookups);
    return 0;
}
