#include "src/engine/type/identify/tags.h"

#include "src/engine/describe/layout.h"
#include "src/engine/describe/words.h"
#include "src/engine/type/identify/embedding.h"
#include "src/engine/type/identify/judge.h"

enum {
	MOST_LEVELS = 4
};

struct walk {
	struct ch_typer *typer;
	const struct ch_type *base;
	const uint8_t *bytes;
	ch_tag_visitor *visit;
	void *context;
};

char *ch_tag_common_words(struct ch_typer *typer, const struct ch_tag *tag)
{
	const char *alias = ch_type_alias(tag->base);
	const struct ch_type *type = tag->member->type;
	return ch_format("%s %s %s %s", typer->catalog->name_lists[CH_NAMES_TAG_FILLER],
	                 tag->base->bare_name, alias ? alias : "",
	                 type->kind == CH_TYPE_ENUM ? ch_other_enumerator(type, tag->text) : "");
}

static void visit_tag(const struct walk *walk, const struct ch_member *member, const char *text)
{
	if (text)
		walk->visit(walk->context, &(struct ch_tag){text, walk->base, member});
}

static void walk_members(const struct walk *walk, const struct ch_type *type, unsigned depth)
{
	struct ch_members members = ch_type_members(type);
	CH_FOR_EACH_MEMBER (member, members) {
		if (!ch_member_fits(member, CH_MIN(type->size, walk->base->size)))
			continue;
		enum ch_type_kind kind = member->type->kind;
		if (kind == CH_TYPE_STRUCT && !member->offset && depth < MOST_LEVELS) {
			walk_members(walk, member->type, depth + 1);
		} else if (kind == CH_TYPE_ENUM) {
			visit_tag(walk, member,
			          ch_enumerator_name(member->type, ch_member_value(member, walk->bytes)));
		} else if (kind == CH_TYPE_POINTER && ch_type_target(member->type) != walk->base) {
			// A link is left out: it may lead to a static neighbour.
			uint64_t value = ch_member_value(member, walk->bytes);
			if (ch_process_module(walk->typer->process, value))
				visit_tag(walk, member, ch_symbol_at(walk->typer, value));
		}
	}
}

void ch_each_tag(struct ch_typer *typer, const struct ch_type *base, const uint8_t *bytes,
                 ch_tag_visitor *visit, void *context)
{
	walk_members(&(struct walk){typer, base, bytes, visit, context}, base, 0);
}

struct search {
	struct ch_typer *typer;
	const struct ch_type *base, *found;
};

static const struct ch_type *named_by(const struct search *search, const char *tag,
                                      const char *common)
{
	const struct ch_type *named = NULL;
	struct ch_fields outers = ch_embeddings_of(search->typer, search->base);
	for (size_t i = 1; i < outers.count; i++) {
		const struct ch_type *type = outers.items[i].type;
		if (outers.items[i].offset || (!ch_names_agree(tag, type->bare_name, common) &&
		                               !ch_names_agree(tag, ch_type_alias(type), common)))
			continue;
		if (named)
			return NULL;
		named = type;
	}
	return named;
}

static void note_tagged_base(struct ch_typer *typer, const struct ch_type *base, uint64_t offset)
{
	CH_FOR_EACH (seen, &typer->seen_tagged_bases) {
		if (seen->type == base)
			return;
	}
	CH_PUSH(&typer->seen_tagged_bases, (struct ch_field){base, offset});
}

// The smallest base is the one that most objects start with.
static int by_size_and_name(const void *left, const void *right)
{
	const struct ch_field *a = left, *b = right;
	int order = CH_COMPARE(a->type->size, b->type->size);
	return order ? order : strcmp(ch_type_name(a->type), ch_type_name(b->type));
}

bool ch_tagged_bases_settle(struct ch_typer *typer)
{
	enum {
		MOST_BASES = 4
	};
	CH_SORT(&typer->seen_tagged_bases, by_size_and_name);
	bool has_changed = false;
	for (size_t i = 0; i < CH_MIN(typer->seen_tagged_bases.count, MOST_BASES); i++) {
		if (i == typer->tagged_bases.count)
			CH_PUSH(&typer->tagged_bases, (struct ch_field){0});
		has_changed |= typer->tagged_bases.items[i].type != typer->seen_tagged_bases.items[i].type;
		typer->tagged_bases.items[i] = typer->seen_tagged_bases.items[i];
	}
	return has_changed;
}

static void try_tag(void *context, const struct ch_tag *tag)
{
	struct search *search = context;
	// The base stands for "none".
	uint64_t key = (uintptr_t)tag->text ^ (uint64_t)search->base->id << 47;
	const struct ch_type *type = ch_map_get(&search->typer->tags, key).constant;
	if (!type) {
		ch_will_change_shared();
		CH_AUTO_FREE char *common = ch_tag_common_words(search->typer, tag);
		type = named_by(search, tag->text, common);
		if (type && tag->member->type->kind == CH_TYPE_POINTER)
			note_tagged_base(search->typer, search->base, tag->member->offset);
		type = type ? type : search->base;
		ch_map_at(&search->typer->tags, key)->constant = type;
	}
	if (type != search->base && !search->found)
		search->found = type;
}

bool ch_heads_text(struct ch_typer *typer, const struct ch_type *type, const uint8_t *bytes,
                   uint64_t room)
{
	if (type->size >= room)
		return false;
	struct ch_members members = ch_type_members(type);
	CH_FOR_EACH_MEMBER (member, members) {
		if (member->type->kind != CH_TYPE_INTEGER || !ch_member_fits(member, type->size))
			continue;
		uint64_t length = ch_member_value(member, bytes);
		if (length && length < room - type->size && !bytes[type->size + length] &&
		    ch_name_says(typer->catalog, member->name, CH_NAMES_LENGTH) &&
		    ch_text_length(bytes + type->size, length + 1) == length)
			return ch_is_plausible(typer, type, bytes);
	}
	return false;
}

// A string object may be only the first part of the struct that its tag names, and then its text.
static const struct ch_type *compact_form(struct ch_typer *typer, const struct ch_type *base,
                                          const struct ch_type *type, const uint8_t *bytes,
                                          uint64_t room)
{
	for (int level = 0; level < MOST_LEVELS; level++) {
		struct ch_members members = ch_type_members(type);
		type = members.count ? members.items[0].type : base;
		if (type == base || type->kind != CH_TYPE_STRUCT)
			break;
		if (ch_heads_text(typer, type, bytes, room))
			return type;
	}
	return NULL;
}

const struct ch_type *ch_tagged_type(struct ch_typer *typer, const struct ch_type *base,
                                     const uint8_t *bytes, uint64_t room)
{
	if (base->kind != CH_TYPE_STRUCT || base->size > room || ch_facts(typer, base)->is_library ||
	    !ch_type_is_prefix(typer, base))
		return NULL;
	struct search search = {typer, base, NULL};
	ch_each_tag(typer, base, bytes, try_tag, &search);
	const struct ch_type *compact =
	    search.found ? compact_form(typer, base, search.found, bytes, room) : NULL;
	if (compact)
		return compact;
	bool fits =
	    search.found && search.found->size <= room && ch_is_plausible(typer, search.found, bytes);
	return fits ? search.found : NULL;
}

const struct ch_type *ch_self_tagged_type(struct ch_typer *typer, const uint8_t *bytes,
                                          uint64_t room)
{
	for (size_t i = 0; i < typer->tagged_bases.count; i++) {
		struct ch_field base = typer->tagged_bases.items[i];
		if (base.type->size > room ||
		    !ch_process_module(typer->process, ch_load(bytes + base.offset, typer->word)))
			continue;
		// The tag's address also lies in tables of types, so nothing may look out of place.
		struct ch_score score = ch_judge(typer, base.type, bytes, false);
		const struct ch_type *type =
		    score.bad || score.odd ? NULL : ch_tagged_type(typer, base.type, bytes, room);
		if (type)
			return type;
	}
	return NULL;
}

bool ch_tag_value(struct ch_typer *typer, const struct ch_type *base, const uint8_t *bytes,
                  uint64_t *value)
{
	struct ch_type_notes *notes = ch_notes(typer, base);
	if (!notes->has_looked_for_tag) {
		ch_will_change_shared();
		notes->tag = ch_tag_member(typer->catalog, base);
		notes->has_looked_for_tag = true;
	}
	if (notes->tag) {
		*value = ch_member_value(notes->tag, bytes);
		return true;
	}
	struct ch_members members = ch_type_members(base);
	CH_FOR_EACH_MEMBER (member, members) {
		if (member->type->kind != CH_TYPE_POINTER || !ch_member_fits(member, base->size) ||
		    ch_type_target(member->type) == base ||
		    ch_facts(typer, ch_type_target(member->type))->is_bytes)
			continue;
		*value = ch_member_value(member, bytes);
		if (ch_process_module(typer->process, *value))
			return true;
	}
	return false;
}
