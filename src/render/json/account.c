#include "src/render/json/account.h"

#include "src/query/memory.h"
#include "src/render/account_wording.h"
#include "src/render/json/json.h"
#include "src/render/wording.h"

static const char *const basis_keys[CH_USED_BASIS_COUNT] = {
    [CH_USED_NOT_ZERO] = "not-zero", [CH_USED_RESIDENT] = "resident"};

static json_t *json_extent(const struct ch_account *account, struct ch_extent extent)
{
	return json_pack("{sI sI so}", "bytes", (json_int_t)extent.bytes, "in_dump",
	                 (json_int_t)extent.held, "used",
	                 account->used_basis ? json_integer(extent.used) : json_null());
}

static json_t *json_mappings(const struct ch_snapshot *snapshot)
{
	json_t *mappings = json_array();
	CH_FOR_EACH (mapping, &snapshot->account.mappings) {
		json_t *row = json_pack("{ss so so}", "use", ch_use_names[mapping->use].key, "path",
		                        ch_json_text(ch_snapshot_text(snapshot, mapping->path)), "start",
		                        ch_json_address(mapping->start));
		json_object_update_new(row, json_extent(&snapshot->account, mapping->extent));
		json_array_append_new(mappings, row);
	}
	return mappings;
}

json_t *ch_json_region(const struct ch_snapshot *snapshot, const struct ch_region *region)
{
	CH_AUTO_TEXT owner = {0};
	ch_owner_path(snapshot, region->owner, &owner);
	json_t *row = json_pack(
	    "{ss ss so ss? sI}", "kind", ch_region_kind_keys[region->kind], "label",
	    ch_snapshot_text(snapshot, region->label), "owner", ch_json_text(ch_text_string(&owner)),
	    "confidence", ch_confidence_keys[region->confidence], "count", (json_int_t)region->count);
	json_object_update_new(row, json_extent(&snapshot->account, region->extent));
	return row;
}

static json_t *json_regions(const struct ch_snapshot *snapshot)
{
	json_t *regions = json_array();
	CH_FOR_EACH (region, &snapshot->account.regions)
		json_array_append_new(regions, ch_json_region(snapshot, region));
	return regions;
}

json_t *ch_json_account(const struct ch_snapshot *snapshot)
{
	const struct ch_account *account = &snapshot->account;
	if (!account->is_known)
		return json_null();
	bool knows_used = account->used_basis;
	CH_AUTO_FREE char *summary = ch_account_summary(snapshot);
	CH_AUTO_FREE char *used_summary = knows_used ? ch_used_summary(snapshot) : NULL;
	json_t *result = json_pack("{ss ss? ss? so}", "summary", summary, "used_summary", used_summary,
	                           "used_basis", basis_keys[account->used_basis], "total",
	                           json_extent(account, ch_account_total(account)));
	for (enum ch_use use = 0; use < CH_USE_COUNT; use++)
		json_object_set_new(result, ch_use_names[use].key,
		                    ch_use_is_known(snapshot, use)
		                        ? json_extent(account, account->uses[use])
		                        : json_null());
	json_object_set_new(json_object_get(result, "stacks"), "in_use",
	                    account->stack_in_use ? json_integer(account->stack_in_use) : json_null());
	json_object_set_new(result, "shared",
	                    knows_used ? json_extent(account, account->shared) : json_null());
	json_object_set_new(result, "largest_mappings", json_mappings(snapshot));
	json_object_set_new(result, "regions", knows_used ? json_regions(snapshot) : json_null());
	return result;
}

json_t *ch_json_used(const struct ch_snapshot *snapshot)
{
	const struct ch_account *account = &snapshot->account;
	if (!account->is_known || !account->used_basis)
		return json_null();
	return json_pack("{ss sI so}", "basis", basis_keys[account->used_basis], "total",
	                 (json_int_t)ch_account_total(account).used, "free",
	                 ch_use_is_known(snapshot, CH_USE_FREE)
	                     ? json_integer(ch_used_free_bytes(account))
	                     : json_null());
}
