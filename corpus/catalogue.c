// Answers questions about parts from SQLite, and then aborts. docs/investigation.md follows it.
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>

sqlite3 *g_db;

static int ask(const char *sql, int id)
{
	sqlite3_stmt *statement;
	if (sqlite3_prepare_v2(g_db, sql, -1, &statement, NULL) != SQLITE_OK)
		exit(EXIT_FAILURE);
	sqlite3_bind_int(statement, 1, id);
	if (sqlite3_step(statement) != SQLITE_ROW)
		return -1;
	int answer = sqlite3_column_int(statement, 0);
	sqlite3_finalize(statement);
	return answer;
}

int main(void)
{
	sqlite3_open(":memory:", &g_db);
	sqlite3_exec(g_db,
	             "create table part(id integer primary key, price, stock);"
	             "insert into part values (0, 5, 0), (1, 7, 20), (2, 9, 0), (3, 4, 8)",
	             NULL, NULL, NULL);
	int no_price = 0, no_stock = 0;
	for (int i = 0; i < 5000; i++) {
		ask("select count(*) from part where id < ?", i);
		no_price += ask("select price from part where id = ?", i % 5) < 0;
		no_stock += ask("select stock from part where id = ? and stock > 0", i % 4) < 0;
	}
	printf("no_price %d\nno_stock %d\n", no_price, no_stock);
	fflush(stdout);
	abort();
}
