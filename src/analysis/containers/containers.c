#include "src/analysis/containers/containers.h"

#include "src/analysis/containers/decoder.h"

// pair, tuple, array, atomic and the adaptors need no decoder: their members say it all.
static const struct {
	const char *name;
	ch_decoder *decode;
} decoders[] = {
    {"std::basic_string", ch_decode_string},
    {"std::vector", ch_decode_vector},
    {"std::deque", ch_decode_deque},
    {"std::list", ch_decode_list},
    {"std::forward_list", ch_decode_forward_list},
    {"std::map", ch_decode_tree},
    {"std::multimap", ch_decode_tree},
    {"std::set", ch_decode_tree},
    {"std::multiset", ch_decode_tree},
    {"std::unordered_map", ch_decode_hash_table},
    {"std::unordered_multimap", ch_decode_hash_table},
    {"std::unordered_set", ch_decode_hash_table},
    {"std::unordered_multiset", ch_decode_hash_table},
    {"std::unique_ptr", ch_decode_unique_ptr},
    {"std::shared_ptr", ch_decode_shared_ptr},
    {"std::__shared_ptr", ch_decode_shared_ptr},
    {"std::weak_ptr", ch_decode_weak_ptr},
    {"std::_Sp_counted_ptr", ch_decode_control_block},
    {"std::_Sp_counted_deleter", ch_decode_control_block},
    {"std::__shared_ptr_pointer", ch_decode_control_block},
    {"std::_Sp_counted_ptr_inplace", ch_decode_control_block_with_object},
    {"std::__shared_ptr_emplace", ch_decode_control_block_with_object},
    {"std::function", ch_decode_function},
    {"std::any", ch_decode_any},
    {"std::optional", ch_decode_optional},
    {"std::variant", ch_decode_variant},
};

// These point into what something else owns, often with a type that is not the block's.
static bool is_view(const struct ch_type *type)
{
	return strcasestr(type->bare_name, "iterator") || ch_ends_with(type->bare_name, "_view") ||
	       strcmp(type->bare_name, "std::span") == 0 ||
	       strcmp(type->bare_name, "std::__wrap_iter") == 0 ||
	       strcmp(type->bare_name, "std::initializer_list") == 0;
}

static ch_decoder *decoder_of(const struct ch_type *type)
{
	for (size_t i = 0; i < CH_LENGTH(decoders); i++) {
		if (strcmp(type->bare_name, decoders[i].name) == 0)
			return decoders[i].decode;
	}
	return NULL;
}

bool ch_type_is_container(const struct ch_type *type)
{
	return decoder_of(type);
}

bool ch_container_compile(struct ch_tracer *tracer, struct ch_slot *slot)
{
	if (!ch_type_is_library(slot->type))
		return false;
	struct ch_slot untyped = *slot;
	untyped.scan = ch_scan_untyped;
	untyped.rank = CH_RANK_WORD;
	ch_decoder *decode = decoder_of(slot->type);
	if (decode ? !decode(tracer, slot) : is_view(slot->type))
		*slot = untyped;
	return slot->scan;
}
