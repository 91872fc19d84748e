// Base structs with a tag that names the whole: `SHAPE_CIRCLE` for `struct circle`, or a pointer to
// `PyDict_Type` for PyDictObject. The latter is C's vtable pointer, and once a base is known to
// have one, objects can be recognised with no typed pointer to them.
#pragma once

#include "src/engine/type/identify/evidence.h"

// The enumerator or the symbol in a member that could be a tag. Its text has one address.
struct ch_tag {
	const char *text;
	const struct ch_type *base;
	const struct ch_member *member;
};

typedef void ch_tag_visitor(void *context, const struct ch_tag *tag);

// The words that say nothing of which type the tag names. The caller frees them.
char *ch_tag_common_words(struct ch_typer *typer, const struct ch_tag *tag);

void ch_each_tag(struct ch_typer *typer, const struct ch_type *base, const uint8_t *bytes,
                 ch_tag_visitor *visit, void *context);

// The one type that starts with `base`, has exactly the tag's words for its name, fits in `room`
// bytes and reads well; or NULL.
const struct ch_type *ch_tagged_type(struct ch_typer *typer, const struct ch_type *base,
                                     const uint8_t *bytes, uint64_t room);

// The same for bytes of no known type, by the bases whose pointer tags have been seen to work.
const struct ch_type *ch_self_tagged_type(struct ch_typer *typer, const uint8_t *bytes,
                                          uint64_t room);

// The struct states the length of a text that follows it.
bool ch_heads_text(struct ch_typer *typer, const struct ch_type *type, const uint8_t *bytes,
                   uint64_t room);

// Takes the bases whose pointer tags have been seen to work into use. True if they have changed.
bool ch_tagged_bases_settle(struct ch_typer *typer);

// The value of the base's ch_tag_member or, without one, of the first pointer to a table or a
// function. The value need name nothing: it only has to be the same in all objects of one type.
bool ch_tag_value(struct ch_typer *typer, const struct ch_type *base, const uint8_t *bytes,
                  uint64_t *value);
