// A library that is built without DWARF. Its structs are known to no other file.
#include <stdlib.h>
#include <string.h>

struct statement {
	struct statement *next, *previous;
	long number;
	char *text;
	char program[150];
};

struct page {
	long number;
	struct page *next_in_bucket;
	char data[1000];
};

struct database {
	long flags;
	struct statement *statements;
	long options[3];
	struct page **buckets;
};

struct cursor {
	long position;
	void (*close)(void *);
	char key[];
};

// With `has_header`, each block starts with its size, as in many a wrapper around malloc.
static int has_header;

static void *allocate(size_t size)
{
	size_t *block = calloc(1, size + sizeof(size_t) * has_header);
	if (has_header)
		*block++ = size;
	return block;
}

void *database_open(int with_header)
{
	has_header = with_header;
	struct database *database = allocate(sizeof(*database));
	database->buckets = allocate(64 * sizeof(*database->buckets));
	return database;
}

void *database_prepare(void *handle, void **text)
{
	struct database *database = handle;
	struct statement *statement = allocate(sizeof(*statement));
	*statement = (struct statement){database->statements, NULL, 7, allocate(40), ""};
	if (statement->next)
		statement->next->previous = statement;
	*text = statement->text;
	return database->statements = statement;
}

void *database_read(void *handle, long number)
{
	struct page **bucket = &((struct database *)handle)->buckets[number % 64];
	struct page *page = allocate(sizeof(*page));
	page->number = number;
	page->next_in_bucket = *bucket;
	return *bucket = page;
}

void cursor_close(void *cursor)
{
	free(cursor);
}

void *cursor_open(size_t key_size)
{
	struct cursor *cursor = calloc(1, sizeof(*cursor) + key_size);
	cursor->close = cursor_close;
	return cursor;
}

void *ticket_create(void)
{
	const char **ticket = calloc(1, 72);
	ticket[2] = "a constant of the library";
	return ticket;
}
