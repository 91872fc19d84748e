// A mail filter that keeps its state in GDBM.
#include "../causes.h"

#include <gdbm.h>

struct filter {
	GDBM_FILE senders;
} g_filter;

static void store_sender(int number)
{
	char record[2000];
	memset(record, 'a' + number % 26, sizeof(record));
	datum key = {(char *)&number, sizeof(number)};
	require(!gdbm_store(g_filter.senders, key, (datum){record, sizeof(record)}, GDBM_REPLACE));
}

// What gdbm_fetch returns is the caller's to free.
static void look_up_sender(int number)
{
	int sender = number % 50;
	require(gdbm_fetch(g_filter.senders, (datum){(char *)&sender, sizeof(sender)}).dptr != NULL);
}

int main(void)
{
	g_filter.senders = gdbm_open("senders.db", 0, GDBM_NEWDB, 0600, NULL);
	require(g_filter.senders != NULL);
	for (int i = 0; i < 50; i++)
		store_sender(i);
	static const struct cause causes[] = {{"fetched", 4000, look_up_sender}, {0}};
	return grow_on_request(causes);
}
