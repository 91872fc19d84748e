#include "src/render/json/gates.h"

#include "src/render/json/json.h"
#include "src/render/wording.h"

static json_t *json_gate(const struct ch_gate *gate)
{
	static const char *const results[CH_OUTCOME_COUNT] = {"passed", "tripped", "unjudged"};
	struct ch_verdict verdict = gate->verdict;
	CH_AUTO_FREE char *message = ch_gate_message(gate);
	json_t *bytes = verdict.lack ? json_null() : json_integer(verdict.bytes);
	json_t *limit = verdict.lack ? json_null() : json_integer(CH_MIN(verdict.limit, INT64_MAX));
	return json_pack("{so ss so so ss}", "name", ch_json_text(gate->name), "result",
	                 results[gate->outcome], "bytes", bytes, "limit", limit, "message", message);
}

json_t *ch_json_gates(const struct ch_gates *gates)
{
	json_t *list = json_array();
	CH_FOR_EACH (gate, &gates->list)
		json_array_append_new(list, json_gate(gate));
	return list;
}

json_t *ch_json_with_gates(json_t *result, const struct ch_gates *gates)
{
	if (ch_gates_are_set(gates))
		json_object_set_new(result, "gates", ch_json_gates(gates));
	return result;
}
