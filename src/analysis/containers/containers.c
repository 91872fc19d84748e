#include "src/analysis/containers/containers.h"

#include "src/analysis/containers/decoder.h"

// pair, tuple, array, atomic and the adaptors need no decoder: their members say it all.
static const struct decoder {
	const char *name;
	ch_decoder *decode;
	unsigned first_policy; // the first template argument after the elements'; 0 for none
} decoders[] = {
    {"std::basic_string", ch_decode_string, 1},
    {"std::vector", ch_decode_vector, 1},
    {"std::deque", ch_decode_deque, 1},
    {"std::list", ch_decode_list, 1},
    {"std::forward_list", ch_decode_forward_list, 1},
    {"std::map", ch_decode_tree, 2},
    {"std::multimap", ch_decode_tree, 2},
    {"std::set", ch_decode_tree, 1},
    {"std::multiset", ch_decode_tree, 1},
    {"std::unordered_map", ch_decode_hash_table, 2},
    {"std::unordered_multimap", ch_decode_hash_table, 2},
    {"std::unordered_set", ch_decode_hash_table, 1},
    {"std::unordered_multiset", ch_decode_hash_table, 1},
    {"std::unique_ptr", ch_decode_unique_ptr, 0},
    {"std::shared_ptr", ch_decode_shared_ptr, 0},
    {"std::__shared_ptr", ch_decode_shared_ptr, 0},
    {"std::weak_ptr", ch_decode_weak_ptr, 0},
    {"std::_Sp_counted_ptr", ch_decode_control_block, 0},
    {"std::_Sp_counted_deleter", ch_decode_control_block, 0},
    {"std::__shared_ptr_pointer", ch_decode_control_block, 0},
    {"std::_Sp_counted_ptr_inplace", ch_decode_control_block_with_object, 0},
    {"std::__shared_ptr_emplace", ch_decode_control_block_with_object, 0},
    {"std::function", ch_decode_function, 0},
    {"std::any", ch_decode_any, 0},
    {"std::optional", ch_decode_optional, 0},
    {"std::__future_base::_Result", ch_decode_future_result, 0},
    {"std::variant", ch_decode_variant, 0},
    {"absl::flat_hash_map", ch_decode_swiss_table, 2},
    {"absl::flat_hash_set", ch_decode_swiss_table, 1},
    {"absl::node_hash_map", ch_decode_swiss_table, 2},
    {"absl::node_hash_set", ch_decode_swiss_table, 1},
};

// These point into what something else owns, often with a type that is not the block's.
static bool is_view(const struct ch_type *type)
{
	return strcasestr(type->bare_name, "iterator") || ch_ends_with(type->bare_name, "_view") ||
	       strcmp(type->bare_name, "std::span") == 0 ||
	       strcmp(type->bare_name, "std::__wrap_iter") == 0 ||
	       strcmp(type->bare_name, "std::initializer_list") == 0;
}

static const struct decoder *decoder_of(const struct ch_type *type)
{
	for (size_t i = 0; i < CH_LENGTH(decoders); i++) {
		if (strcmp(type->bare_name, decoders[i].name) == 0)
			return &decoders[i];
	}
	return NULL;
}

bool ch_type_is_container(const struct ch_type *type)
{
	return decoder_of(type);
}

bool ch_container_has_state(const struct ch_type *type)
{
	const struct decoder *decoder = decoder_of(type);
	for (unsigned i = 0; decoder && decoder->first_policy && i < 3; i++) {
		const struct ch_type *policy = ch_type_argument(type, decoder->first_policy + i);
		if (policy && policy->size > 1)
			return true;
	}
	return strstr(ch_type_name(type), "pmr::");
}

bool ch_container_compile(struct ch_tracer *tracer, struct ch_slot *slot)
{
	bool is_standard = ch_type_is_library(slot->type);
	if (!is_standard && !ch_starts_with(slot->type->bare_name, "absl::"))
		return false;
	struct ch_slot untyped = *slot;
	untyped.scan = ch_scan_untyped;
	untyped.rank = CH_RANK_WORD;
	const struct decoder *decoder = decoder_of(slot->type);
	if (decoder ? !decoder->decode(tracer, slot) : is_standard && is_view(slot->type))
		*slot = untyped;
	return slot->scan;
}
