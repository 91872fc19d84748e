// A road-network router: a graph, distance matrices between depots, a quadtree and cached routes.
#include "truth.h"

enum {
	SIDE = 24,
	NODES = SIDE * SIDE,
	BUCKETS = 64,
	LEAF = 6,
	LANDMARKS = 8
};

typedef uint32_t node_id;

typedef struct {
	float x, y;
} point;

struct edge {
	node_id to;
	float seconds;
	point *shape;
	uint16_t shape_count;
};

struct junction {
	point at;
	char *name;
	struct edge *edges;
	uint8_t degree, capacity;
};

struct graph {
	struct junction *junctions;
	size_t count;
	float *landmarks[LANDMARKS];
};

struct quad {
	point centre;
	float half;
	unsigned count;
	node_id *ids;
	struct quad *children[4];
};

struct matrix {
	size_t size;
	double **rows;
	node_id *depots;
	struct matrix *next;
};

struct step {
	struct step *next;
	const struct junction *at;
	char *instruction;
};

struct route {
	node_id from, to;
	struct step *steps;
	struct route *chain;
};

struct route_cache {
	struct route **buckets;
	size_t mask;
};

struct graph *g_graph;
struct quad *g_index;
struct matrix *g_matrices;
struct route_cache g_routes;
static uint64_t seed = 11;

static void connect_road(node_id from, node_id to)
{
	struct junction *junction = &g_graph->junctions[from];
	if (junction->degree == junction->capacity) {
		junction->capacity += 2;
		junction->edges = truth_realloc(junction->edges, junction->capacity * sizeof(struct edge),
		                                "edge[]", "g_graph > edges");
	}
	struct edge *edge = &junction->edges[junction->degree++];
	*edge = (struct edge){.to = to, .seconds = (float)(5 + truth_random(&seed, 60))};
	if (truth_random(&seed, 2))
		return;
	edge->shape_count = 2 + truth_random(&seed, 9);
	edge->shape = truth_malloc(edge->shape_count * sizeof(point), "point[]", "g_graph > shape");
	for (int i = 0; i < edge->shape_count; i++)
		edge->shape[i] = (point){junction->at.x + (float)i / 10, junction->at.y};
}

static struct quad *quad_new(point centre, float half, const char *owner)
{
	struct quad *quad = truth_calloc(1, sizeof(*quad), "quad", owner);
	quad->centre = centre;
	quad->half = half;
	quad->ids = truth_malloc(LEAF * sizeof(node_id), "node_id[]", "g_index > ids");
	return quad;
}

static void quad_insert(struct quad *quad, node_id id)
{
	if (quad->ids && quad->count < LEAF) {
		quad->ids[quad->count++] = id;
		return;
	}
	if (quad->ids) {
		node_id *ids = quad->ids;
		float half = quad->half / 2;
		quad->ids = NULL;
		quad->count = 0;
		for (int i = 0; i < 4; i++) {
			point centre = {quad->centre.x + (i & 1 ? half : -half),
			                quad->centre.y + (i & 2 ? half : -half)};
			quad->children[i] = quad_new(centre, half, "g_index > children");
		}
		for (int i = 0; i < LEAF; i++)
			quad_insert(quad, ids[i]);
		truth_free(ids);
	}
	point at = g_graph->junctions[id].at;
	quad_insert(quad->children[(at.x >= quad->centre.x) + 2 * (at.y >= quad->centre.y)], id);
}

static void load(void)
{
	g_graph = truth_calloc(1, sizeof(*g_graph), "graph", "g_graph");
	g_graph->junctions =
	    truth_calloc(NODES, sizeof(struct junction), "junction[]", "g_graph > junctions");
	g_graph->count = NODES;
	g_index = quad_new((point){SIDE / 2.0F, SIDE / 2.0F}, SIDE / 2.0F, "g_index");
	for (node_id id = 0; id < NODES; id++) {
		char name[48];
		unsigned x = id % SIDE, y = id / SIDE;
		snprintf(name, sizeof(name), "Street %u at Avenue %u", x, y);
		g_graph->junctions[id].at = (point){(float)x, (float)y};
		g_graph->junctions[id].name = truth_strdup(name, "g_graph > name");
		connect_road(id, (id + 1) % NODES);
		connect_road(id, (id + SIDE) % NODES);
		if (truth_random(&seed, 2))
			connect_road(id, (id + NODES - 1) % NODES);
		quad_insert(g_index, id);
	}
	for (int i = 0; i < LANDMARKS; i++)
		g_graph->landmarks[i] =
		    truth_calloc(NODES, sizeof(float), "float[]", "g_graph > landmarks");
}

static void plan_fleet(size_t size)
{
	struct matrix *matrix = truth_malloc(sizeof(*matrix), "matrix", "g_matrices");
	matrix->size = size;
	matrix->depots = truth_malloc(size * sizeof(node_id), "node_id[]", "g_matrices > depots");
	matrix->rows = truth_malloc(size * sizeof(double *), "double *[]", "g_matrices > rows");
	for (size_t i = 0; i < size; i++) {
		matrix->depots[i] = truth_random(&seed, NODES);
		matrix->rows[i] = truth_malloc(size * sizeof(double), "double[]", "g_matrices > rows");
		for (size_t j = 0; j < size; j++)
			matrix->rows[i][j] = i == j ? 0 : truth_random(&seed, 9000) / 7.0;
	}
	matrix->next = g_matrices;
	g_matrices = matrix;
}

static void evict(struct route **link)
{
	struct route *route = *link;
	*link = route->chain;
	while (route->steps) {
		struct step *step = route->steps;
		route->steps = step->next;
		truth_free(step->instruction);
		truth_free(step);
	}
	truth_free(route);
}

static void query(node_id from)
{
	struct route **bucket = &g_routes.buckets[from & g_routes.mask];
	if (*bucket && (*bucket)->chain && (*bucket)->chain->chain)
		evict(&(*bucket)->chain->chain);
	struct route *route = truth_malloc(sizeof(*route), "route", "g_routes.buckets");
	*route = (struct route){.from = from, .to = from, .chain = *bucket};
	for (unsigned left = 2 + truth_random(&seed, 6); left; left--) {
		const struct junction *at = &g_graph->junctions[route->to];
		struct step *step = truth_malloc(sizeof(*step), "step", "g_routes > steps");
		*step = (struct step){.next = route->steps, .at = at};
		if (left % 2)
			step->instruction = truth_strdup("Turn left", "g_routes > instruction");
		route->steps = step;
		route->to = at->edges[truth_random(&seed, at->degree)].to;
	}
	*bucket = route;
}

int main(void)
{
	load();
	g_routes.mask = BUCKETS - 1;
	g_routes.buckets =
	    truth_calloc(BUCKETS, sizeof(struct route *), "route *[]", "g_routes.buckets");
	for (int i = 0; i < 900; i++) {
		query(truth_random(&seed, NODES));
		if (i % 50 == 0)
			plan_fleet(4 + truth_random(&seed, 24));
	}
	truth_dump();
	return 0;
}
