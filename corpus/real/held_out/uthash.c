// A monitor of network flows, on uthash.
#include "../causes.h"

#include <utarray.h>
#include <uthash.h>

struct flow {
	int key;
	long packets;
	char label[40];
	UT_hash_handle hh;
};

struct lease {
	int address;
	char host[96];
	UT_hash_handle hh;
};

struct monitor {
	struct flow *flows;
	struct lease *leases;
	UT_array *alerts;
} g_monitor;

static void track_flow(int number)
{
	struct flow *flow = calloc(1, sizeof(*flow));
	require(flow != NULL);
	*flow = (struct flow){.key = number, .packets = 1};
	snprintf(flow->label, sizeof(flow->label), "flow %d", number);
	HASH_ADD_INT(g_monitor.flows, key, flow);
}

// The lease that HASH_REPLACE takes out is the caller's to free.
static void renew_lease(int number)
{
	struct lease *lease = calloc(1, sizeof(*lease));
	require(lease != NULL);
	lease->address = number % 200;
	snprintf(lease->host, sizeof(lease->host), "workstation-%d", number);
	struct lease *replaced;
	HASH_REPLACE_INT(g_monitor.leases, address, lease, replaced);
}

static void raise_alert(int number)
{
	char text[96];
	snprintf(text, sizeof(text), "flow %d has gone above its share of the uplink", number);
	char *alert = text;
	utarray_push_back(g_monitor.alerts, &alert);
}

int main(void)
{
	utarray_new(g_monitor.alerts, &ut_str_icd);
	static const struct cause causes[] = {{"flows", 70000, track_flow},
	                                      {"replaced", 50000, renew_lease},
	                                      {"alerts", 110000, raise_alert},
	                                      {0}};
	return grow_on_request(causes);
}
