// A scripting language: syntax trees, objects that start with a common header, tagged values in
// an open-addressing table, scopes, a keyword trie and a B-tree of line numbers.
#include "truth.h"

#define N_NUMBER 1
#define N_NAME 2
#define N_BINARY 3
#define N_CALL 4

struct node {
	short kind;
	int line;
	union {
		double number;
		char *name;
		struct {
			struct node *left, *right;
		} binary;
		struct {
			struct node **args;
			int count;
		} call;
	} u;
};

struct symbol {
	struct symbol *next;
	char *spelling;
	int slot;
};

struct scope {
	struct scope *outer;
	struct symbol *buckets[16];
};

struct unit {
	struct unit *next;
	struct node *body;
};

enum obj_type {
	OBJ_STRING,
	OBJ_ARRAY,
	OBJ_FUNCTION
};

struct obj {
	enum obj_type type;
	unsigned char marked;
};

struct value {
	enum {
		VAL_NIL,
		VAL_NUMBER,
		VAL_OBJ
	} type;
	union {
		double number;
		struct obj *obj;
	} as;
};

struct obj_string {
	struct obj base;
	uint32_t length, hash;
	char chars[];
};

struct obj_array {
	struct obj base;
	int count, capacity;
	struct value *items;
};

struct obj_function {
	struct obj base;
	int arity, code_size;
	unsigned char *code;
	int *lines;
};

struct slot {
	struct obj_string *key;
	struct value value;
};

struct vm {
	struct {
		int count, capacity;
		struct slot *slots;
	} globals;
};

struct trie {
	struct trie *next[26];
	int token;
};

struct page {
	int count, leaf;
	long keys[7];
	char *notes[7];
	struct page *below[8];
};

struct unit *units;
struct scope *current_scope;
struct trie *keywords;
struct page *line_index;
struct vm vm;

static uint64_t seed = 23;

static char *word(const char *owner)
{
	char letters[16] = "";
	for (unsigned i = 0, length = 2 + truth_random(&seed, 12); i < length; i++)
		letters[i] = (char)('a' + truth_random(&seed, 26));
	return truth_strdup(letters, owner);
}

// Only the active arm of the union is written.
static struct node *parse(int depth)
{
	struct node *node = truth_malloc(
	    sizeof(*node), "node",
	    "units > body | units > u.binary.left | units > u.call.args | units > u.binary.right");
	node->kind = (short)((depth ? N_BINARY : N_NUMBER) + truth_random(&seed, 2));
	node->line = depth;
	if (node->kind == N_NUMBER) {
		node->u.number = truth_random(&seed, 1000) / 8.0;
	} else if (node->kind == N_NAME) {
		node->u.name = word("units > u.name");
	} else if (node->kind == N_BINARY) {
		node->u.binary.left = parse(depth - 1);
		node->u.binary.right = parse(depth - 1);
	} else {
		node->u.call.count = 1 + truth_random(&seed, 3);
		node->u.call.args =
		    truth_malloc(4 * sizeof(struct node *), "node *[]", "units > u.call.args");
		for (int i = 0; i < node->u.call.count; i++)
			node->u.call.args[i] = parse(depth - 1);
	}
	return node;
}

static void discard(struct node *node)
{
	if (node->kind == N_NAME) {
		truth_free(node->u.name);
	} else if (node->kind == N_BINARY) {
		discard(node->u.binary.left);
		discard(node->u.binary.right);
	} else if (node->kind == N_CALL) {
		for (int i = 0; i < node->u.call.count; i++)
			discard(node->u.call.args[i]);
		truth_free(node->u.call.args);
	}
	truth_free(node);
}

static struct obj_string *string_new(const char *owner)
{
	uint32_t length = 1 + truth_random(&seed, 40);
	struct obj_string *string = truth_malloc(sizeof(*string) + length + 1, "obj_string", owner);
	string->base = (struct obj){OBJ_STRING, 0};
	string->length = length;
	string->hash = truth_random(&seed, 1u << 31);
	memset(string->chars, 's', length);
	string->chars[length] = 0;
	return string;
}

static struct value value_new(unsigned choices)
{
	unsigned choice = truth_random(&seed, choices);
	if (choice == 0)
		return (struct value){VAL_NUMBER, {.number = 2.5}};
	if (choice == 1)
		return (struct value){VAL_OBJ,
		                      {.obj = &string_new("vm > value.as.obj | vm > as.obj")->base}};
	if (choice == 2) {
		struct obj_function *function =
		    truth_malloc(sizeof(*function), "obj_function", "vm > value.as.obj | vm > as.obj");
		int size = 10 + truth_random(&seed, 60);
		*function = (struct obj_function){.base.type = OBJ_FUNCTION, .code_size = size};
		function->code = truth_malloc(size, "unsigned char[]", "vm > code");
		memset(function->code, 3, size);
		function->lines = truth_calloc(size, sizeof(int), "int[]", "vm > lines");
		return (struct value){VAL_OBJ, {.obj = &function->base}};
	}
	struct obj_array *array =
	    truth_malloc(sizeof(*array), "obj_array", "vm > value.as.obj | vm > as.obj");
	*array = (struct obj_array){.base.type = OBJ_ARRAY};
	for (unsigned n = 1 + truth_random(&seed, 9); n; n--) {
		if (array->count == array->capacity) {
			array->capacity += 4;
			array->items = truth_realloc(array->items, array->capacity * sizeof(struct value),
			                             "value[]", "vm > items");
		}
		array->items[array->count++] = value_new(2);
	}
	return (struct value){VAL_OBJ, {.obj = &array->base}};
}

static void global_define(void)
{
	struct obj_string *key = string_new("vm > key");
	unsigned at = key->hash % vm.globals.capacity;
	while (vm.globals.slots[at].key)
		at = (at + 1) % vm.globals.capacity;
	vm.globals.slots[at] = (struct slot){key, value_new(4)};
	vm.globals.count++;
}

static void scope_enter(void)
{
	struct scope *scope =
	    truth_calloc(1, sizeof(*scope), "scope", "current_scope > outer | current_scope");
	scope->outer = current_scope;
	current_scope = scope;
	for (int i = 0; i < 25; i++) {
		struct symbol **bucket = &scope->buckets[truth_random(&seed, 16)];
		struct symbol *symbol = truth_malloc(sizeof(*symbol), "symbol", "current_scope > buckets");
		*symbol = (struct symbol){*bucket, word("current_scope > spelling"), i};
		*bucket = symbol;
	}
}

static void keyword_add(int token)
{
	struct trie **link = &keywords;
	for (int depth = 0; depth < 6; depth++) {
		if (!*link)
			*link = truth_calloc(1, sizeof(struct trie), "trie", "keywords | keywords > next");
		(*link)->token = token;
		link = &(*link)->next[truth_random(&seed, 26)];
	}
}

// Slots past the count, and a leaf's children, are never written.
static struct page *page_build(int height)
{
	struct page *page = truth_malloc(sizeof(*page), "page", "line_index | line_index > below");
	page->count = 3 + truth_random(&seed, 4);
	page->leaf = !height;
	for (int i = 0; i < page->count; i++) {
		page->keys[i] = i;
		page->notes[i] = word("line_index > notes");
	}
	for (int i = 0; height && i <= page->count; i++)
		page->below[i] = page_build(height - 1);
	return page;
}

int main(void)
{
	vm.globals.capacity = 512;
	vm.globals.slots = truth_calloc(512, sizeof(struct slot), "slot[]", "vm.globals.slots");
	for (int i = 0; i < 60; i++) {
		struct unit *unit = truth_malloc(sizeof(*unit), "unit", "units");
		*unit = (struct unit){units, parse(3)};
		units = unit;
		discard(parse(4));
		keyword_add(i);
		for (int j = 0; j < 5; j++)
			global_define();
		if (i % 6 == 0)
			scope_enter();
	}
	line_index = page_build(2);
	truth_dump();
}
