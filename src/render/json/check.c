#include "src/render/json/check.h"

#include "src/render/json/block.h"
#include "src/render/json/json.h"

// Scripts match on these: add to them, and never rename one.
static const char *const kinds[] = {
    [CH_DAMAGE_HEADER] = "overwritten-header", [CH_DAMAGE_DOUBLE_FREE] = "double-free",
    [CH_DAMAGE_LINK] = "write-after-free",     [CH_DAMAGE_STRUCTURE] = "damaged-metadata",
    [CH_DAMAGE_ABORT] = "allocator-abort",
};

static json_t *json_involved(const struct ch_snapshot *snapshot, struct ch_involved_block involved)
{
	struct ch_range extent = involved.extent;
	if (!extent.start)
		return json_null();
	json_t *block =
	    involved.named != CH_NO_BLOCK
	        ? ch_json_block(snapshot, involved.named)
	        : json_pack("{so so ss sn sn}", "address", ch_json_address(extent.start), "size",
	                    extent.end > extent.start ? json_integer(extent.end - extent.start)
	                                              : json_null(),
	                    "state", "unknown", "type", "owner");
	if (involved.is_free)
		json_object_set_new(block, "state", json_string("free"));
	return block;
}

static json_t *json_finding(const struct ch_display *display, const struct ch_snapshot *snapshot,
                            const struct ch_corruption *corruption)
{
	const struct ch_finding *finding = corruption->finding;
	return json_pack("{ss ss so so so so so so so}", "kind", kinds[finding->kind], "allocator",
	                 finding->allocator, "message", ch_json_text(finding->message), "address",
	                 finding->address ? ch_json_address(finding->address) : json_null(), "expected",
	                 ch_json_text(finding->expected), "found",
	                 finding->expected ? ch_json_address(finding->found) : json_null(), "block",
	                 json_involved(snapshot, corruption->block), "neighbour",
	                 json_involved(snapshot, corruption->neighbour), "referrers",
	                 ch_json_referrers(display, snapshot, &corruption->pointers));
}

json_t *ch_json_check(const struct ch_display *display, const struct ch_check *check)
{
	const struct ch_heap *heap = check->heap;
	json_t *result = ch_json_result(display), *findings = json_array(), *names = json_array();
	CH_FOR_EACH (corruption, &check->list)
		json_array_append_new(findings, json_finding(display, check->snapshot, corruption));
	CH_FOR_EACH (allocator, &heap->allocators)
		json_array_append_new(names, json_string(allocator->name));
	json_object_update_new(result,
	                       json_pack("{so so so so}", "allocators", names, "corrupt",
	                                 check->has_verdict ? json_boolean(check->count) : json_null(),
	                                 "abort_message", ch_json_text(heap->abort_message), "findings",
	                                 findings));
	return result;
}
