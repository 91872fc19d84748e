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

// The first of the container's element types that is not defined, by name; or NULL.
static const char *undefined_element(struct ch_tracer *tracer, const struct ch_type *type)
{
	const struct decoder *decoder = decoder_of(type);
	bool has_object = decoder->decode == ch_decode_control_block_with_object;
	for (unsigned i = 0; i < decoder->first_policy + has_object; i++) {
		const struct ch_type *element = ch_type_argument(type, i);
		if (!element || !ch_facts(&tracer->typer, element)->size)
			return element ? ch_type_name(element) : "its elements";
	}
	return NULL;
}

// An empty container loses nothing by not being decoded.
static void scan_undecoded(struct ch_tracer *tracer, struct ch_site *site, struct ch_view view)
{
	const struct ch_slot *slot = site->slot;
	for (uint64_t at = 0; at + tracer->word <= slot->size; at += tracer->word) {
		uint64_t word = ch_word_at(tracer, view, at) & tracer->address_mask;
		if (word - view.address >= slot->size &&
		    ch_index_find(tracer->index, word).block != CH_NO_BLOCK) {
			if (ch_map_add(&tracer->undecoded_ids, slot->type->id))
				CH_PUSH(&tracer->undecoded, slot->type);
			break;
		}
	}
	ch_scan_untyped(tracer, site, view);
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
	if (decoder && !decoder->decode(tracer, slot)) {
		*slot = untyped;
		// A control block is named by its vtable, whether or not its object's class is defined.
		if (decoder->first_policy || !undefined_element(tracer, slot->type))
			slot->scan = scan_undecoded;
	} else if (!decoder && is_standard && is_view(slot->type)) {
		*slot = untyped;
	}
	return slot->scan;
}

static int compare_names(const void *left, const void *right)
{
	const struct ch_type *const *a = left, *const *b = right;
	return strcmp(ch_type_name(*a), ch_type_name(*b));
}

void ch_containers_report(struct ch_tracer *tracer, ch_warnings *warnings)
{
	CH_SORT(&tracer->undecoded, compare_names);
	CH_FOR_EACH (type, &tracer->undecoded) {
		const char *element = undefined_element(tracer, *type);
		CH_AUTO_FREE char *cause =
		    element ? ch_format("the debug information does not define %s (with clang, build with "
		                        "-fstandalone-debug)",
		                        element)
		            : ch_strdup("its layout in this version of the library is not known");
		ch_warn(warnings, CH_WARNING_UNDECODED_CONTAINER,
		        "%s was not decoded, because %s; the blocks behind it are counted, but may lack "
		        "their types and owners",
		        ch_type_name(*type), cause);
	}
}
