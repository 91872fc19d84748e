// A catalogue in SQLite.
#include "causes.h"

#include <sqlite3.h>

struct catalogue {
	long misses;
	sqlite3 *db;
} g_catalogue;

static void run(const char *sql)
{
	require(sqlite3_exec(g_catalogue.db, sql, NULL, NULL, NULL) == SQLITE_OK);
}

// The early return skips sqlite3_finalize.
static void look_up_missing_part(int number)
{
	static const char sql[] = "select part.name, count(*) from part join part as like_part"
	                          " using (id) where id = ? group by part.name";
	sqlite3_stmt *statement;
	require(sqlite3_prepare_v2(g_catalogue.db, sql, -1, &statement, NULL) == SQLITE_OK);
	sqlite3_bind_int(statement, 1, -number);
	if (sqlite3_step(statement) != SQLITE_ROW) {
		g_catalogue.misses++;
		return;
	}
	sqlite3_finalize(statement);
}

static void add_parts(int number)
{
	run("begin");
	for (int i = 0; i < 400; i++)
		run("insert into part(name) values (printf('%.250c', 'p'))");
	run("commit");
}

int main(void)
{
	require(sqlite3_open("catalogue.db", &g_catalogue.db) == SQLITE_OK);
	run("pragma cache_size = -500000; pragma synchronous = off;"
	    "create table part(id integer primary key, name)");
	static const struct cause causes[] = {
	    {"statements", 2400, look_up_missing_part}, {"page-cache", 160, add_parts}, {0}};
	return grow_on_request(causes);
}
