// A game world: pooled entities, a timer heap, a ring of packets, a navigation graph, a quadtree,
// tile maps, and assets in a table whose handles lie inside its items.
#include "truth.h"

typedef struct {
	float x, y, z;
} Vec3;

typedef struct {
	Vec3 position, normal;
} Vertex;

typedef struct HashHandle {
	struct HashHandle *chain;
	const void *key;
	unsigned key_length, hash;
} HashHandle;

typedef struct {
	HashHandle *first;
	unsigned count;
} HashBucket;

typedef struct Mesh {
	char *path;
	Vertex *vertices;
	uint16_t *indices;
	int vertex_count, index_count;
	HashHandle hh;
} Mesh;

typedef struct Item {
	struct Item *next;
	char *label;
	int weight;
} Item;

typedef struct Effect {
	struct Effect *next;
	float *curve;
	int ticks;
} Effect;

typedef struct {
	uint32_t generation;
	int32_t next_free;
	Vec3 position;
	Item *inventory;
	Effect *effects;
	Vec3 *route;
} Entity;

typedef struct Timer {
	uint64_t due;
	void (*fire)(struct Timer *);
	uint32_t entity;
} Timer;

typedef struct {
	uint32_t sequence, length;
	uint8_t *payload;
} Packet;

typedef struct Waypoint Waypoint;
typedef struct {
	Waypoint *to;
	float cost;
} Edge;

struct Waypoint {
	Vec3 position;
	int degree, capacity;
	Edge *edges;
};

typedef struct Quad {
	float bounds[4];
	struct Quad *children[4];
	uint32_t *handles;
} Quad;

typedef struct {
	uint16_t sprite, flags;
} Tile;

typedef struct {
	int width, height;
	Tile **rows;
	float (*transforms)[16];
} Level;

typedef struct {
	Entity *entities;
	int entity_count, entity_capacity, first_free;
	Waypoint **waypoints;
	Quad *space;
	Level *levels;
} World;

World *g_world;
HashBucket *g_assets;
struct {
	Timer **heap;
	size_t count, capacity;
} g_timers;
struct {
	Packet *ring;
	unsigned read, write, mask;
} g_outbox;

static uint64_t seed = 5;

static void entity_spawn(World *world)
{
	if (world->entity_count == world->entity_capacity) {
		world->entity_capacity = world->entity_capacity * 2 + 4;
		world->entities = truth_realloc(world->entities, world->entity_capacity * sizeof(Entity),
		                                "Entity[]", "g_world > entities");
	}
	Entity *entity = &world->entities[world->entity_count++];
	*entity = (Entity){.generation = 1, .next_free = -1, .position = {1, 2, 3}};
	for (unsigned n = truth_random(&seed, 4); n; n--) {
		Item *item = truth_malloc(sizeof(*item), "Item", "g_world > inventory");
		*item = (Item){entity->inventory, truth_strdup("iron sword", "g_world > label"), 3};
		entity->inventory = item;
	}
	for (unsigned n = truth_random(&seed, 3); n; n--) {
		Effect *effect = truth_malloc(sizeof(*effect), "Effect", "g_world > effects");
		*effect = (Effect){entity->effects,
		                   truth_calloc(12, sizeof(float), "float[]", "g_world > curve"), 12};
		entity->effects = effect;
	}
	entity->route =
	    truth_malloc((4 + truth_random(&seed, 9)) * sizeof(Vec3), "Vec3[]", "g_world > route");
	entity->route[0] = entity->position;
}

static void entity_kill(World *world, int index)
{
	Entity *entity = &world->entities[index];
	for (Item *item = entity->inventory, *next; item; item = next) {
		next = item->next;
		truth_free(item->label);
		truth_free(item);
	}
	for (Effect *effect = entity->effects, *next; effect; effect = next) {
		next = effect->next;
		truth_free(effect->curve);
		truth_free(effect);
	}
	truth_free(entity->route);
	*entity = (Entity){.generation = entity->generation + 1, .next_free = world->first_free};
	world->first_free = index;
}

static void timer_fire(Timer *timer)
{
	truth_free(timer);
}

static void timer_add(void)
{
	if (g_timers.count == g_timers.capacity) {
		g_timers.capacity = g_timers.capacity * 2 + 8;
		g_timers.heap = truth_realloc(g_timers.heap, g_timers.capacity * sizeof(Timer *),
		                              "Timer *[]", "g_timers.heap");
	}
	Timer *timer = truth_malloc(sizeof(*timer), "Timer", "g_timers.heap");
	*timer = (Timer){truth_random(&seed, 100000), timer_fire, 0};
	size_t at = g_timers.count++;
	for (; at && g_timers.heap[(at - 1) / 2]->due > timer->due; at = (at - 1) / 2)
		g_timers.heap[at] = g_timers.heap[(at - 1) / 2];
	g_timers.heap[at] = timer;
}

// A slot that has been sent keeps its dangling payload pointer.
static void packet_queue(void)
{
	if (g_outbox.write - g_outbox.read == 200)
		truth_free(g_outbox.ring[g_outbox.read++ & g_outbox.mask].payload);
	uint32_t length = 8 + truth_random(&seed, 120);
	uint8_t *payload = truth_malloc(length, "uint8_t[]", "g_outbox > payload");
	memset(payload, 0x91, length);
	g_outbox.ring[g_outbox.write & g_outbox.mask] = (Packet){g_outbox.write, length, payload};
	g_outbox.write++;
}

static void graph_build(World *world, unsigned count)
{
	world->waypoints =
	    truth_malloc(count * sizeof(Waypoint *), "Waypoint *[]", "g_world > waypoints");
	for (unsigned i = 0; i < count; i++)
		world->waypoints[i] = truth_calloc(1, sizeof(Waypoint), "Waypoint", "g_world > waypoints");
	for (unsigned i = 0; i < count * 4; i++) {
		Waypoint *from = world->waypoints[truth_random(&seed, count)];
		if (from->degree == from->capacity) {
			from->capacity += 4;
			from->edges = truth_realloc(from->edges, from->capacity * sizeof(Edge), "Edge[]",
			                            "g_world > edges");
		}
		from->edges[from->degree].to = world->waypoints[truth_random(&seed, count)];
		from->edges[from->degree++].cost = 1.5f;
	}
}

static Quad *quad_build(int depth)
{
	Quad *quad = truth_calloc(1, sizeof(*quad), "Quad", "g_world > space | g_world > children");
	for (int i = 0; depth && i < 4; i++)
		quad->children[i] = quad_build(depth - 1);
	if (!depth)
		quad->handles = truth_calloc(8, sizeof(uint32_t), "uint32_t[]", "g_world > handles");
	return quad;
}

static void mesh_load(unsigned number)
{
	char path[40];
	snprintf(path, sizeof(path), "models/prop_%u.obj", number);
	Mesh *mesh = truth_malloc(sizeof(*mesh), "Mesh", "g_assets > first");
	mesh->path = truth_strdup(path, "g_assets > path");
	mesh->vertex_count = 3 + number % 20;
	mesh->index_count = mesh->vertex_count * 3;
	mesh->vertices =
	    truth_calloc(mesh->vertex_count, sizeof(Vertex), "Vertex[]", "g_assets > vertices");
	mesh->indices =
	    truth_calloc(mesh->index_count, sizeof(uint16_t), "uint16_t[]", "g_assets > indices");
	HashBucket *bucket = &g_assets[truth_random(&seed, 64)];
	mesh->hh = (HashHandle){bucket->first, mesh->path, strlen(path), number};
	bucket->first = &mesh->hh;
	bucket->count++;
}

static void level_load(Level *level)
{
	level->width = level->height = 40;
	level->rows = truth_malloc(40 * sizeof(Tile *), "Tile *[]", "g_world > rows");
	for (int y = 0; y < 40; y++)
		level->rows[y] = truth_calloc(40, sizeof(Tile), "Tile[]", "g_world > rows");
	level->transforms = truth_calloc(10, sizeof(float[16]), "float[][16]", "g_world > transforms");
}

int main(void)
{
	g_world = truth_calloc(1, sizeof(World), "World", "g_world");
	g_world->first_free = -1;
	g_outbox.ring = truth_malloc(256 * sizeof(Packet), "Packet[]", "g_outbox.ring");
	g_outbox.mask = 255;
	g_assets = truth_calloc(64, sizeof(HashBucket), "HashBucket[]", "g_assets");
	for (int tick = 0; tick < 400; tick++) {
		entity_spawn(g_world);
		timer_add();
		packet_queue();
		if (tick % 5 == 4) {
			entity_kill(g_world, tick - 3);
			Timer *last = g_timers.heap[--g_timers.count];
			last->fire(last);
		}
		if (tick % 3 == 0)
			mesh_load(tick);
	}
	graph_build(g_world, 250);
	g_world->space = quad_build(4);
	g_world->levels = truth_malloc(3 * sizeof(Level), "Level[]", "g_world > levels");
	for (int i = 0; i < 3; i++)
		level_load(&g_world->levels[i]);
	truth_dump();
}
