// A service that answers in JSON, on json-c.
#include "../causes.h"

#include <json-c/json.h>

enum {
	BATCH = 12000,
	KEPT_ONE_IN = 200
};

struct service {
	json_object *responses;
	json_object *samples;
} g_service;

static json_object *parse_response(int number)
{
	char text[128];
	snprintf(text, sizeof(text), "{\"id\": %d, \"state\": \"shipped\", \"items\": [1, 2]}", number);
	json_object *response = json_tokener_parse(text);
	require(response != NULL);
	return response;
}

static void cache_response(int number)
{
	char key[32];
	snprintf(key, sizeof(key), "/orders/%d", number);
	require(json_object_object_add(g_service.responses, key, parse_response(number)) == 0);
}

// The few survivors of a batch keep malloc from giving back the rest.
static void sample_batch(int number)
{
	json_object *batch = json_object_new_array();
	for (int i = 0; i < BATCH; i++)
		json_object_array_add(batch, parse_response(number + i));
	for (int i = KEPT_ONE_IN - 1; i < BATCH; i += KEPT_ONE_IN)
		json_object_array_add(g_service.samples,
		                      json_object_get(json_object_array_get_idx(batch, i)));
	json_object_put(batch);
}

int main(void)
{
	g_service = (struct service){json_object_new_object(), json_object_new_array()};
	static const struct cause causes[] = {
	    {"cache", 8000, cache_response}, {"fragments", 1, sample_batch}, {0}};
	return grow_on_request(causes);
}
