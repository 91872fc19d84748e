// An agent that reports the readings of sensors, on cJSON.
#include "../causes.h"

#include <cjson/cJSON.h>

struct agent {
	cJSON *settings;
	cJSON *unsent;
} g_agent;

static cJSON *parse_reading(int number)
{
	char text[128];
	snprintf(text, sizeof(text), "{\"sensor\":\"boiler-%d\",\"unit\":\"kPa\",\"values\":[%d,2,3]}",
	         number % 90, number);
	cJSON *reading = cJSON_Parse(text);
	require(reading != NULL);
	return reading;
}

static void buffer_reading(int number)
{
	cJSON_AddItemToArray(g_agent.unsent, parse_reading(number));
}

// What is detached is the caller's to delete.
static void strip_values(int number)
{
	cJSON *reading = parse_reading(number);
	cJSON_DetachItemFromObject(reading, "values");
	cJSON_Delete(reading);
}

// The text is the caller's to free.
static void log_reading(int number)
{
	cJSON *reading = parse_reading(number);
	require(cJSON_Print(reading) != NULL);
	cJSON_Delete(reading);
}

int main(void)
{
	g_agent.settings = cJSON_Parse("{\"interval\":5,\"site\":\"north\"}");
	g_agent.unsent = cJSON_CreateArray();
	static const struct cause causes[] = {{"unsent", 12000, buffer_reading},
	                                      {"detached", 24000, strip_values},
	                                      {"printed", 70000, log_reading},
	                                      {0}};
	return grow_on_request(causes);
}
