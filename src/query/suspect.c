#include "src/query/suspect.h"

#include <string.h>

#define WORTH_NAMING 0.05

struct ch_suspect ch_suspect_named(enum ch_suspect_kind kind, const char *name)
{
	return (struct ch_suspect){.kind = kind,
	                           .name = name,
	                           .confidence = CH_CONFIDENCE_INFERRED,
	                           .declared_type = "",
	                           .declaration.file = "",
	                           .source.file = "",
	                           .library = "",
	                           .pool = "",
	                           .site = ""};
}

void ch_suspect_doubt(struct ch_suspect *suspect, enum ch_reason reason)
{
	if (!reason || suspect->reason)
		return;
	suspect->reason = reason;
	suspect->confidence = CH_CONFIDENCE_GUESS;
}

void ch_suspect_release(struct ch_suspect *suspect)
{
	CH_ARRAY_RELEASE(&suspect->grew);
	CH_ARRAY_RELEASE(&suspect->pinners);
}

static int compare_suspects(const void *left, const void *right)
{
	const struct ch_suspect *a = left, *b = right;
	if (a->trend != b->trend)
		return CH_COMPARE(a->trend, b->trend);
	if (a->weight != b->weight)
		return CH_COMPARE(b->weight, a->weight);
	return strcmp(a->name, b->name) ?: CH_COMPARE(a->kind, b->kind);
}

// Each is measured against the largest that is at least as steady, so that a jump elsewhere does
// not drown a slow leak. Address space that is mapped and not used counts here, if not in the
// order.
void ch_suspects_rank(ch_suspects *suspects)
{
	CH_SORT(suspects, compare_suspects);
	uint64_t largest = 0;
	size_t kept = 0;
	CH_FOR_EACH (suspect, suspects) {
		largest = CH_MAX(largest, suspect->weight);
		bool is_worth_naming =
		    (double)suspect->weight >= WORTH_NAMING * (double)largest ||
		    (suspect->kind != CH_SUSPECT_FREE && (uint64_t)suspect->delta.bytes >= largest);
		if (is_worth_naming)
			suspects->items[kept++] = *suspect;
		else
			ch_suspect_release(suspect);
	}
	suspects->count = kept;
}

void ch_suspects_release(ch_suspects *suspects)
{
	CH_FOR_EACH (suspect, suspects)
		ch_suspect_release(suspect);
	CH_ARRAY_RELEASE(suspects);
}

static int by_name(const void *left, const void *right)
{
	const struct ch_named_delta *a = left, *b = right;
	return strcmp(a->name, b->name);
}

static int by_bytes(const void *left, const void *right)
{
	const struct ch_named_delta *a = left, *b = right;
	return CH_COMPARE(b->delta.bytes, a->delta.bytes) ?: by_name(a, b);
}

void ch_named_deltas_conclude(ch_named_deltas *list, size_t most)
{
	CH_SORT(list, by_name);
	size_t kept = 0;
	CH_FOR_EACH (item, list) {
		if (!kept || by_name(&list->items[kept - 1], item)) {
			list->items[kept++] = *item;
			continue;
		}
		struct ch_delta *sum = &list->items[kept - 1].delta;
		sum->count = (int64_t)((uint64_t)sum->count + (uint64_t)item->delta.count);
		sum->bytes = (int64_t)((uint64_t)sum->bytes + (uint64_t)item->delta.bytes);
	}
	list->count = kept;
	CH_SORT(list, by_bytes);
	while (list->count > most || (list->count && list->items[list->count - 1].delta.bytes <= 0))
		list->count--;
}
