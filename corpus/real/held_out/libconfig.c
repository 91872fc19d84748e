// A daemon that reloads its settings, on libconfig.
#include "../causes.h"

#include <libconfig.h>

struct daemon {
	config_t *settings;
	config_t state;
} g_daemon;

// The settings that were in force are not destroyed.
static void reload(int number)
{
	char text[256];
	snprintf(text, sizeof(text),
	         "serial = %d; log = { level = \"info\"; keep = 7; };"
	         "pools = ({ name = \"web\"; size = 8; }, { name = \"batch\"; size = 2; });",
	         number);
	config_t *settings = malloc(sizeof(*settings));
	require(settings != NULL);
	config_init(settings);
	require(config_read_string(settings, text));
	g_daemon.settings = settings;
}

static void record_job(int number)
{
	config_setting_t *jobs = config_lookup(&g_daemon.state, "jobs");
	config_setting_t *job = config_setting_add(jobs, NULL, CONFIG_TYPE_GROUP);
	require(config_setting_set_int(config_setting_add(job, "id", CONFIG_TYPE_INT), number));
	require(
	    config_setting_set_string(config_setting_add(job, "result", CONFIG_TYPE_STRING), "done"));
}

int main(void)
{
	config_init(&g_daemon.state);
	config_setting_add(config_root_setting(&g_daemon.state), "jobs", CONFIG_TYPE_LIST);
	static const struct cause causes[] = {
	    {"reloads", 4000, reload}, {"job-list", 18000, record_job}, {0}};
	return grow_on_request(causes);
}
