// Members of type `void *` with no hint. Each line of output is "KIND ADDRESS TYPE".
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
	COUNT = 50
};

struct account {
	long id;
	char *name;
};

struct route {
	double cost;
	long hops[6];
	char *via;
	struct account *payer;
};

// Nothing in their bytes tells these two apart.
struct request {
	char *text;
	long times[14];
};

struct reply {
	char *text;
	long sizes[14];
};

struct cell {
	struct cell *next;
	void *item;
};

struct slot {
	void *account, *message, *either, *bytes;
} g_slots[COUNT];

struct cell *g_accounts, *g_routes;

static void *made(const char *kind, size_t size, const char *type)
{
	void *block = calloc(1, size);
	printf("%s %p %s\n", kind, block, type);
	return block;
}

static char *text(const char *kind, const char *type)
{
	return memcpy(made(kind, 6, type), "short", 6);
}

static struct account *new_account(const char *kind)
{
	struct account *account = made(kind, sizeof(*account), "account");
	*account = (struct account){7, text(kind, "char[]")};
	return account;
}

static struct route *new_route(const char *kind)
{
	struct route *route = made(kind, sizeof(*route), "route");
	*route = (struct route){1.5, {1, 2}, text(kind, "char[]"), new_account(kind)};
	return route;
}

static void push(struct cell **list, void *item)
{
	struct cell *cell = malloc(sizeof(*cell));
	*cell = (struct cell){*list, item};
	*list = cell;
}

int main(void)
{
	for (int i = 0; i < COUNT; i++) {
		struct slot *slot = &g_slots[i];
		slot->account = new_account("alone");
		push(&g_accounts, new_account("generic"));
		push(&g_routes, new_route("generic"));

		struct request *request = slot->message = made("twins", sizeof(*request), "request");
		request->text = strdup("a request");
		// One block that is no account speaks against all the others.
		slot->either = i == COUNT / 2 + 1 ? made("mixed", 200, "char[]") : new_account("mixed");
		slot->bytes = memset(made("bytes", sizeof(struct account), "char[]"), 0x81, 16);
	}
	static struct reply *volatile reply;
	reply = calloc(1, sizeof(*reply));
	fflush(stdout);
	abort();
}
