// A full-text index held by a local: an opaque lexicon, postings, documents and cached queries.
#include "lexicon.h"
#include "truth.h"

#define OWNER(member) "main()::index > " member
#define DOCUMENTS 300
#define BUCKETS 64
#define WORDS 10

struct document {
	uint32_t id;
	char *url;
	char **tags;
	float *embedding;
	uint32_t words[WORDS];
};
struct query {
	enum {
		QUERY_WORD,
		QUERY_RANGE
	} kind;
	float boost;
};
struct word_query {
	struct query base;
	char *word;
	unsigned edits;
};
struct range_query {
	struct query base;
	int64_t low, high;
	char *field;
};
struct hit {
	uint32_t document;
	float score;
};
struct cached {
	struct cached *next;
	uint32_t hash;
	struct query *query;
	struct hit *hits;
	size_t hit_count;
};
struct index {
	struct lexicon *lexicon;
	struct document **documents;
	struct cached *cache[BUCKETS];
	uint64_t seed;
};

static const char *spell(uint32_t word, char text[16])
{
	snprintf(text, 16, "w%x", word * 2654435761u >> word % 12);
	return text;
}

static void remove_document(struct index *index, struct document *document)
{
	for (int i = 0; i < WORDS; i++) {
		char text[16];
		struct term *term = lexicon_intern(index->lexicon, spell(document->words[i], text));
		for (uint32_t j = 0; j < term->count; j++) {
			if (term->postings[j].document != document->id)
				continue;
			truth_free(term->postings[j].positions);
			memmove(&term->postings[j], &term->postings[j + 1],
			        (--term->count - j) * sizeof(posting_t));
			break;
		}
	}
	for (char **tag = document->tags; *tag; tag++)
		truth_free(*tag);
	truth_free(document->tags);
	truth_free(document->embedding);
	truth_free(document->url);
	truth_free(document);
}

static void add_posting(struct term *term, uint32_t document, uint16_t position)
{
	if (!term->count || term->postings[term->count - 1].document != document) {
		if (term->count == term->room) {
			term->room = term->room ? term->room * 2 : 4;
			term->postings = truth_realloc(term->postings, term->room * sizeof(posting_t),
			                               "posting_t[]", OWNER("postings"));
		}
		term->postings[term->count++] = (posting_t){.document = document};
	}
	posting_t *posting = &term->postings[term->count - 1];
	posting->positions = truth_realloc(posting->positions, (posting->count + 4) * sizeof(uint16_t),
	                                   "uint16_t[]", OWNER("positions"));
	posting->positions[posting->count++] = position;
}

static struct document *add_document(struct index *index, uint32_t id)
{
	char text[48];
	struct document *document = truth_malloc(sizeof(*document), "document", OWNER("documents"));
	document->id = id;
	snprintf(text, sizeof(text), "https://wiki.example/page/%u", id);
	document->url = truth_strdup(text, OWNER("url"));
	unsigned tags = 1 + truth_random(&index->seed, 3);
	document->tags = truth_calloc(tags + 1, sizeof(char *), "char *[]", OWNER("tags"));
	while (tags--)
		document->tags[tags] = truth_strdup(spell(id + tags, text), OWNER("tags"));
	document->embedding = truth_malloc(16 * sizeof(float), "float[]", OWNER("embedding"));
	for (int i = 0; i < 16; i++)
		document->embedding[i] = (float)truth_random(&index->seed, 1000) / 1000;
	for (int i = 0; i < WORDS; i++) {
		document->words[i] = truth_random(&index->seed, 1 + truth_random(&index->seed, 500));
		add_posting(lexicon_intern(index->lexicon, spell(document->words[i], text)), id, i);
	}
	return document;
}

static struct query *parse_query(uint32_t hash)
{
	char text[16];
	if (hash % 3) {
		struct word_query *query = truth_malloc(sizeof(*query), "word_query", OWNER("query"));
		*query =
		    (struct word_query){{QUERY_WORD, 1}, truth_strdup(spell(hash, text), OWNER("word")), 1};
		return &query->base;
	}
	struct range_query *query = truth_malloc(sizeof(*query), "range_query", OWNER("query"));
	*query = (struct range_query){
	    {QUERY_RANGE, 1}, hash, hash + 86400, truth_strdup("modified", OWNER("field"))};
	return &query->base;
}

static void search(struct index *index, uint32_t hash)
{
	struct cached **at = &index->cache[hash % BUCKETS];
	while (*at && (*at)->hash != hash)
		at = &(*at)->next;
	struct cached *entry = *at;
	if (entry) {
		*at = entry->next;
		truth_free(entry->query->kind == QUERY_WORD ? ((struct word_query *)entry->query)->word
		                                            : ((struct range_query *)entry->query)->field);
		truth_free(entry->query);
		truth_free(entry->hits);
		truth_free(entry);
		return;
	}
	entry = *at = truth_calloc(1, sizeof(*entry), "cached", OWNER("cache"));
	entry->hash = hash;
	entry->query = parse_query(hash);
	entry->hit_count = 2 + hash % 9;
	entry->hits = truth_malloc(entry->hit_count * sizeof(struct hit), "hit[]", OWNER("hits"));
	for (size_t i = 0; i < entry->hit_count; i++)
		entry->hits[i] = (struct hit){truth_random(&index->seed, DOCUMENTS), 1.0f / (float)(i + 1)};
}

int main(void)
{
	struct index *index = truth_calloc(1, sizeof(*index), "index", "main()::index");
	index->lexicon = lexicon_create();
	index->documents =
	    truth_calloc(DOCUMENTS, sizeof(struct document *), "document *[]", OWNER("documents"));
	for (uint32_t id = 0; id < 900; id++) {
		struct document **slot = &index->documents[truth_random(&index->seed, DOCUMENTS)];
		if (*slot)
			remove_document(index, *slot);
		*slot = add_document(index, id);
		search(index, truth_random(&index->seed, 400));
	}
	truth_dump();
	search(index, 0);
	return 0;
}
