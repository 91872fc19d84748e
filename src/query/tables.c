#include "src/query/tables.h"

#include <inttypes.h>
#include <string.h>

enum {
	FEWEST_WORDS = 8,
	WIDEST_GAP = 256,
	PAGE = 4096, // large tables are named by the page
	OUTSTANDING = 8
};

struct word {
	struct ch_tree_node *node;
	size_t module_length; // of the label's first part
	uint64_t offset;
	int64_t growth;
};

typedef CH_ARRAY(struct word) words;

static int compare_modules(const struct word *a, const struct word *b)
{
	int order = CH_COMPARE(a->module_length, b->module_length);
	return order ? order : memcmp(a->node->label, b->node->label, a->module_length);
}

static int by_place(const void *left, const void *right)
{
	const struct word *a = left, *b = right;
	int order = compare_modules(a, b);
	return order ? order : CH_COMPARE(a->offset, b->offset);
}

static int by_growth(const void *left, const void *right)
{
	return CH_COMPARE(((const struct word *)left)->growth, ((const struct word *)right)->growth);
}

static bool are_neighbours(const struct word *a, const struct word *b)
{
	uint64_t gap = b->offset - a->offset;
	return !compare_modules(a, b) && (gap <= WIDEST_GAP || (gap == PAGE && a->offset % PAGE == 0));
}

static void move_under(struct ch_tree *tree, struct ch_tree_node *table, struct ch_tree_node *node)
{
	node->parent = table;
	node->kind = CH_OWNER_ELEMENTS;
	CH_PUSH(&table->children, node);
	for (size_t i = 0; i < tree->width; i++) {
		ch_tally_add(&table->sums[i].total, node->sums[i].total);
		table->sums[i].total_waste += node->sums[i].total_waste;
	}
}

// A word that grew far more than most is another variable that lies beside the table.
static void join(struct ch_tree *tree, const struct word *first, const struct word *last)
{
	words grown = {0};
	for (const struct word *word = first; word <= last; word++) {
		if (word->growth > 0)
			CH_PUSH(&grown, *word);
	}
	CH_SORT(&grown, by_growth);
	int64_t usual = grown.count >= FEWEST_WORDS ? grown.items[grown.count / 2].growth : 0;
	CH_ARRAY_RELEASE(&grown);
	if (!usual)
		return;
	while (first->growth <= 0 || first->growth / OUTSTANDING > usual)
		first++;
	while (last->growth <= 0 || last->growth / OUTSTANDING > usual)
		last--;
	CH_AUTO_FREE char *label = ch_format("%s..%#" PRIx64, first->node->label, last->offset);
	struct ch_tree_node *table = ch_tree_add_root(tree, label);
	table->kind = CH_OWNER_MEMORY;
	for (const struct word *word = first; word <= last; word++) {
		if (word->growth / OUTSTANDING <= usual)
			move_under(tree, table, word->node);
	}
}

void ch_join_tables(struct ch_tree *tree)
{
	struct ch_tree_node *top = tree->nodes.items[0];
	words all = {0};
	CH_FOR_EACH (root, &top->children) {
		const char *label = (*root)->label, *plus = strrchr(label, '+');
		if ((*root)->kind == CH_OWNER_MEMORY && plus && ch_starts_with(plus, "+0x"))
			CH_PUSH(&all, (struct word){*root, plus - label, strtoull(plus + 1, NULL, 16),
			                            ch_node_delta(tree, *root).bytes});
	}
	CH_SORT(&all, by_place);
	const struct word *first = NULL, *last = NULL;
	CH_FOR_EACH (word, &all) {
		if (word->growth <= 0)
			continue;
		if (last && !are_neighbours(last, word)) {
			join(tree, first, last);
			first = NULL;
		}
		first = first ? first : word;
		last = word;
	}
	if (last)
		join(tree, first, last);
	CH_ARRAY_RELEASE(&all);

	size_t kept = 0;
	CH_FOR_EACH (root, &top->children) {
		if ((*root)->parent == top)
			top->children.items[kept++] = *root;
	}
	top->children.count = kept;
}
