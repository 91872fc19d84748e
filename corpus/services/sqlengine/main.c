// A SQL engine: a catalogue, a cache of prepared plans made of tagged nodes, and a buffer pool.
#include "../../truth.h"

#include <sys/queue.h>

enum {
	TABLES = 60,
	STATEMENTS = 200,
	FRAMES = 400,
	PAGE = 1024,
	BUCKETS = 128
};

typedef struct {
	char *name;
	int type;
	char *fallback;
} Column;
typedef struct Index {
	char *name;
	int16_t *keys;
	int key_count;
	struct Index *next;
} Index;
typedef struct Table {
	char *name;
	Column *columns;
	int column_count;
	Index *indexes;
} Table;
typedef struct Expr {
	enum {
		EXPR_COLUMN,
		EXPR_STRING,
		EXPR_BINARY
	} kind;
	union {
		int column;
		char *string;
		struct {
			struct Expr *left, *right;
		} binary;
	} as;
} Expr;
typedef enum {
	T_Scan,
	T_Join,
	T_Sort
} PlanTag;
typedef struct Plan {
	PlanTag tag;
	double cost;
	struct Plan *outer, *inner;
} Plan;
typedef struct Scan {
	Plan plan;
	unsigned table;
	Expr *filter;
} Scan;
typedef struct Join {
	Plan plan;
	int method;
	size_t work_memory;
	Expr *condition;
} Join;
typedef struct Sort {
	Plan plan;
	int key_count;
	uint16_t *sort_keys;
} Sort;
typedef struct Statement {
	char *sql;
	Plan *root;
	uint64_t runs;
} Statement;
typedef struct Buffer {
	unsigned page, dirty;
	uint8_t *data;
	struct Buffer *chain;
	TAILQ_ENTRY(Buffer) link;
} Buffer;

static struct {
	Table **tables;
	size_t count;
} g_catalog;
static Statement *g_plans[STATEMENTS];
static struct {
	Buffer **buckets;
	TAILQ_HEAD(, Buffer) lru;
	size_t count;
} g_pool;
static uint64_t g_seed = 11;

static unsigned roll(unsigned limit)
{
	return truth_random(&g_seed, limit);
}

static char *name_new(const char *stem, const char *owner)
{
	char text[96];
	snprintf(text, sizeof(text), "%s_%u", stem, roll(100000));
	return truth_strdup(text, owner);
}

static void add_column(Table *table)
{
	table->columns = truth_realloc(table->columns, (table->column_count + 1) * sizeof(Column),
	                               "Column[]", "g_catalog > columns");
	table->columns[table->column_count++] =
	    (Column){name_new("col", "g_catalog > name"), (int)roll(5),
	             roll(4) ? NULL : name_new("default", "g_catalog > fallback")};
}

static void create_table(void)
{
	Table *table = truth_calloc(1, sizeof(*table), "Table", "g_catalog.tables");
	table->name = name_new("table", "g_catalog > name");
	for (unsigned i = 3 + roll(8); i; i--)
		add_column(table);
	for (unsigned i = roll(4); i; i--) {
		Index *index = truth_malloc(sizeof(*index), "Index", "g_catalog > indexes");
		index->name = name_new("index", "g_catalog > name");
		index->key_count = 2 + roll(3);
		index->keys =
		    truth_calloc(index->key_count, sizeof(int16_t), "int16_t[]", "g_catalog > keys");
		index->next = table->indexes;
		table->indexes = index;
	}
	g_catalog.tables = truth_realloc(g_catalog.tables, (g_catalog.count + 1) * sizeof(Table *),
	                                 "Table *[]", "g_catalog.tables");
	g_catalog.tables[g_catalog.count++] = table;
}

static Expr *expr_new(int depth, const char *owner)
{
	Expr *expr = truth_malloc(sizeof(*expr), "Expr", owner);
	expr->kind = depth && roll(4) ? EXPR_BINARY : roll(2);
	if (expr->kind == EXPR_BINARY) {
		expr->as.binary.left = expr_new(depth - 1, "g_plans > as.binary.left");
		expr->as.binary.right = expr_new(depth - 1, "g_plans > as.binary.right");
	} else if (expr->kind == EXPR_STRING) {
		expr->as.string = name_new("literal", "g_plans > as.string");
	} else {
		expr->as.column = roll(8);
	}
	return expr;
}

static void expr_free(Expr *expr)
{
	if (expr->kind == EXPR_BINARY) {
		expr_free(expr->as.binary.left);
		expr_free(expr->as.binary.right);
	} else if (expr->kind == EXPR_STRING) {
		truth_free(expr->as.string);
	}
	truth_free(expr);
}

static Plan *plan_new(int depth, const char *owner)
{
	if (!depth || !roll(4)) {
		Scan *scan = truth_malloc(sizeof(*scan), "Scan", owner);
		*scan =
		    (Scan){{T_Scan, roll(900), NULL, NULL}, roll(TABLES), expr_new(2, "g_plans > filter")};
		return &scan->plan;
	}
	Plan *outer = plan_new(depth - 1, "g_plans > plan.outer");
	if (roll(3)) {
		Join *join = truth_calloc(1, sizeof(*join), "Join", owner);
		join->plan =
		    (Plan){T_Join, outer->cost * 2, outer, plan_new(depth - 1, "g_plans > plan.inner")};
		join->condition = expr_new(1, "g_plans > condition");
		return &join->plan;
	}
	Sort *sort = truth_calloc(1, sizeof(*sort), "Sort", owner);
	sort->plan = (Plan){T_Sort, outer->cost + 10, outer, NULL};
	sort->key_count = 2 + roll(3);
	sort->sort_keys =
	    truth_calloc(sort->key_count, sizeof(uint16_t), "uint16_t[]", "g_plans > sort_keys");
	return &sort->plan;
}

static void plan_free(Plan *plan)
{
	if (!plan)
		return;
	plan_free(plan->outer);
	plan_free(plan->inner);
	if (plan->tag == T_Scan)
		expr_free(((Scan *)plan)->filter);
	else if (plan->tag == T_Join)
		expr_free(((Join *)plan)->condition);
	else
		truth_free(((Sort *)plan)->sort_keys);
	truth_free(plan);
}

static void prepare(Statement **slot)
{
	if (*slot) {
		plan_free((*slot)->root);
		truth_free((*slot)->sql);
		truth_free(*slot);
	}
	*slot = truth_calloc(1, sizeof(Statement), "Statement", "g_plans");
	(*slot)->sql = name_new("SELECT * FROM orders JOIN table", "g_plans > sql");
	(*slot)->root = plan_new(2, "g_plans > root");
}

static Buffer **buffer_slot(unsigned page)
{
	Buffer **slot = &g_pool.buckets[page % BUCKETS];
	while (*slot && (*slot)->page != page)
		slot = &(*slot)->chain;
	return slot;
}

static void read_page(unsigned page)
{
	Buffer *buffer = *buffer_slot(page);
	if (buffer) {
		TAILQ_REMOVE(&g_pool.lru, buffer, link);
	} else {
		if (g_pool.count < FRAMES) {
			buffer = truth_calloc(1, sizeof(*buffer), "Buffer", "g_pool.buckets | g_pool.lru");
			buffer->data = truth_malloc(PAGE, "uint8_t[]", "g_pool > data");
			g_pool.count++;
		} else {
			buffer = TAILQ_FIRST(&g_pool.lru);
			TAILQ_REMOVE(&g_pool.lru, buffer, link);
			*buffer_slot(buffer->page) = buffer->chain;
		}
		buffer->page = page;
		buffer->chain = NULL;
		memset(buffer->data, (int)page, PAGE);
		*buffer_slot(page) = buffer;
	}
	TAILQ_INSERT_TAIL(&g_pool.lru, buffer, link);
}

int main(void)
{
	g_pool.buckets = truth_calloc(BUCKETS, sizeof(Buffer *), "Buffer *[]", "g_pool.buckets");
	TAILQ_INIT(&g_pool.lru);
	while (g_catalog.count < TABLES)
		create_table();
	for (int query = 0; query < 3000; query++) {
		Statement **slot = &g_plans[roll(STATEMENTS)];
		if (!*slot || !roll(5))
			prepare(slot);
		(*slot)->runs++;
		read_page(roll(1500));
		if (!roll(40))
			add_column(g_catalog.tables[roll(TABLES)]);
	}
	truth_dump();
	return 0;
}
