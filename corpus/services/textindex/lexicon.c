#include "lexicon.h"

#include "truth.h"

// A term, or a branch with its low bit set.
union link {
	struct term *term;
	struct branch *branch;
	uintptr_t bits;
};
struct branch {
	union link child[2];
	uint32_t bit;
};
struct lexicon {
	union link root;
	size_t terms;
};

#define IN_TREE(member) "main()::index > root." member " | main()::index > child." member

static struct branch *as_branch(union link link)
{
	return link.bits & 1 ? (struct branch *)((char *)link.branch - 1) : NULL;
}

static int bit_of(const char *word, uint32_t bit)
{
	return bit / 8 < strlen(word) && (word[bit / 8] >> (7 - bit % 8) & 1);
}

struct lexicon *lexicon_create(void)
{
	return truth_calloc(1, sizeof(struct lexicon), "lexicon", "main()::index > lexicon");
}

struct term *lexicon_intern(struct lexicon *lexicon, const char *word)
{
	union link near = lexicon->root;
	for (struct branch *branch; (branch = as_branch(near));)
		near = branch->child[bit_of(word, branch->bit)];
	if (near.term && !strcmp(near.term->text, word))
		return near.term;
	struct term *term = truth_calloc(1, sizeof(*term) + strlen(word) + 1, "term", IN_TREE("term"));
	memcpy(term->text, word, strlen(word) + 1);
	lexicon->terms++;
	if (!near.term)
		return lexicon->root.term = term;
	uint32_t bit = 0;
	while (bit_of(word, bit) == bit_of(near.term->text, bit))
		bit++;
	union link *at = &lexicon->root;
	for (struct branch *branch; (branch = as_branch(*at)) && branch->bit < bit;)
		at = &branch->child[bit_of(word, branch->bit)];
	struct branch *fork = truth_malloc(sizeof(*fork), "branch", IN_TREE("branch"));
	fork->bit = bit;
	fork->child[bit_of(word, bit)].term = term;
	fork->child[!bit_of(word, bit)] = *at;
	at->bits = (uintptr_t)fork | 1;
	return term;
}
