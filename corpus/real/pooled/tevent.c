// A file server on Samba's tevent, which allocates with talloc.
#include "../causes.h"

#include <tevent.h>

enum {
	LEASE_SECONDS = 86400
};

struct lease {
	int file;
	char *path;
};

struct write_state {
	int sequence;
	char *packet;
};

struct client {
	char *name;
	struct tevent_queue *outgoing;
};

struct file_server {
	struct tevent_context *events;
	struct client *client;
} g_file_server;

static void expire_lease(struct tevent_context *events, struct tevent_timer *timer,
                         struct timeval now, void *lease)
{
	talloc_free(lease);
}

// Closing the file should cancel the timer.
static void grant_lease(int number)
{
	struct tevent_context *events = g_file_server.events;
	struct lease *lease = talloc(events, struct lease);
	require(lease != NULL);
	*lease = (struct lease){number, talloc_asprintf(lease, "/shares/home/%d.txt", number)};
	require(tevent_add_timer(events, lease, tevent_timeval_current_ofs(LEASE_SECONDS, 0),
	                         expire_lease, lease) != NULL);
}

static void start_writing(struct tevent_req *request, void *unused)
{
	tevent_req_done(request);
}

static void queue_notification(int number)
{
	struct client *client = g_file_server.client;
	struct write_state *state;
	struct tevent_req *request = tevent_req_create(client->outgoing, &state, struct write_state);
	require(request != NULL);
	*state = (struct write_state){number, talloc_asprintf(state, "changed %0200d", number)};
	require(tevent_queue_add(client->outgoing, g_file_server.events, request, start_writing, NULL));
}

int main(void)
{
	g_file_server.events = tevent_context_init(NULL);
	struct client *client = talloc(NULL, struct client);
	require(g_file_server.events && client);
	*client = (struct client){talloc_strdup(client, "laptop"), tevent_queue_create(client, "out")};
	tevent_queue_stop(client->outgoing);
	g_file_server.client = client;
	static const struct cause causes[] = {
	    {"timers", 16000, grant_lease}, {"stopped-queue", 6000, queue_notification}, {0}};
	return grow_on_request(causes);
}
