#include "plain.h"

struct engine {
	char name[40];
	struct link link;
};

struct link library_list;

struct engine *engine_start(void)
{
	static struct engine engine;
	VARIABLE(engine, "engine_start()::engine", "engine");
	return &engine;
}

size_t engine_size(void)
{
	return sizeof(struct engine);
}
