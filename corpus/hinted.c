// Pointers for hints that fit and hints that do not. It ends in an abort.
#include <stdlib.h>

enum colour {
	RED,
	GREEN
};

struct session {
	char *name;
	long id, flags;
};

union cell {
	long number;
	double numbers[5];
};

struct huge {
	struct session *sessions[100];
};

struct entry {
	void *value, *class, *alias, *nothing;
	struct session *typed;
	union cell *cell;
};

struct entry *g_entry;
struct huge *g_huge;
enum colour g_colour;

static struct session *new_session(void)
{
	struct session *session = calloc(1, sizeof(*session));
	session->name = calloc(1, 56);
	return session;
}

int main(void)
{
	g_entry = calloc(1, sizeof(*g_entry));
	g_entry->value = new_session();
	g_entry->class = calloc(18, sizeof(enum colour));
	g_entry->alias = g_entry->typed = new_session();
	g_entry->cell = calloc(1, sizeof(union cell));
	abort();
}
