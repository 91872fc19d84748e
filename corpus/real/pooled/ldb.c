// A replicator of a directory on Samba's ldb, which allocates with talloc.
#include "../causes.h"

#include <sys/time.h> // ldb.h uses time_t and does not include it

#include <ldb.h>

struct replicator {
	struct ldb_context *ldb;
	struct ldb_dn *base;
	struct ldb_result *changes;
} g_replicator;

static struct ldb_message *describe_user(TALLOC_CTX *parent, int number)
{
	struct ldb_message *message = ldb_msg_new(parent);
	require(message != NULL);
	message->dn = ldb_dn_copy(message, g_replicator.base);
	require(ldb_dn_add_child_fmt(message->dn, "cn=user%d", number));
	require(ldb_msg_add_string(message, "objectClass", "person") == LDB_SUCCESS);
	require(ldb_msg_add_fmt(message, "mail", "user%d@example.org", number) == LDB_SUCCESS);
	return message;
}

static void collect_change(int number)
{
	struct ldb_result *changes = g_replicator.changes;
	changes->msgs =
	    talloc_realloc(changes, changes->msgs, struct ldb_message *, changes->count + 1);
	require(changes->msgs != NULL);
	struct ldb_message *message = describe_user(changes->msgs, number);
	changes->msgs[changes->count++] = message;
}

// The tree is a temporary, but its parent is the whole context.
static void check_filter(int number)
{
	char filter[128];
	snprintf(filter, sizeof(filter), "(&(objectClass=person)(|(uid=%d)(cn=user%d)))", number,
	         number);
	require(ldb_parse_tree(g_replicator.ldb, filter) != NULL);
}

static void validate_user(int number)
{
	struct ldb_message *message = describe_user(NULL, number);
	require(ldb_msg_sanity_check(g_replicator.ldb, message) == LDB_SUCCESS);
}

int main(void)
{
	g_replicator.ldb = ldb_init(NULL, NULL);
	require(g_replicator.ldb != NULL);
	g_replicator.base = ldb_dn_new(g_replicator.ldb, g_replicator.ldb, "dc=example,dc=org");
	g_replicator.changes = talloc_zero(g_replicator.ldb, struct ldb_result);
	static const struct cause causes[] = {{"result", 5000, collect_change},
	                                      {"filters", 5000, check_filter},
	                                      {"messages", 5000, validate_user},
	                                      {0}};
	return grow_on_request(causes);
}
