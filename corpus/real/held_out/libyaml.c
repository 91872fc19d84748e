// A deployment tool that reads manifests and writes a report, on LibYAML.
#include "../causes.h"

#include <yaml.h>

struct deployer {
	int results;
	yaml_document_t report;
} g_deployer;

static int add_scalar(const char *text)
{
	return yaml_document_add_scalar(&g_deployer.report, NULL, (yaml_char_t *)text, -1,
	                                YAML_ANY_SCALAR_STYLE);
}

static void add_to_report(int number)
{
	char host[64];
	snprintf(host, sizeof(host), "worker-%06d.rack-%02d", number, number % 40);
	int key = add_scalar(host);
	int value = add_scalar("unchanged since the last run");
	require(yaml_document_append_mapping_pair(&g_deployer.report, g_deployer.results, key, value));
}

// No event is passed to yaml_event_delete.
static void read_manifest(int number)
{
	char text[128];
	int length = snprintf(text, sizeof(text),
	                      "name: job-%d\nimage: \"builder\"\nports: [80, 443]\n", number);
	yaml_parser_t parser;
	require(yaml_parser_initialize(&parser));
	yaml_parser_set_input_string(&parser, (unsigned char *)text, length);
	yaml_event_t event;
	do
		require(yaml_parser_parse(&parser, &event));
	while (event.type != YAML_STREAM_END_EVENT);
	yaml_parser_delete(&parser);
}

int main(void)
{
	require(yaml_document_initialize(&g_deployer.report, NULL, NULL, NULL, 1, 1));
	g_deployer.results =
	    yaml_document_add_mapping(&g_deployer.report, NULL, YAML_BLOCK_MAPPING_STYLE);
	static const struct cause causes[] = {
	    {"document", 30000, add_to_report}, {"events", 35000, read_manifest}, {0}};
	return grow_on_request(causes);
}
