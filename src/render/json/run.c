#include "src/render/json/run.h"

#include "src/render/json/gates.h"
#include "src/render/json/json.h"

static json_t *json_event(const struct ch_event *event)
{
	return json_pack("{ss so si so so so}", "cause", ch_cause_names[event->cause], "program",
	                 ch_json_text(event->program), "pid", event->pid, "signal",
	                 ch_json_unless_zero(event->signal), "output",
	                 ch_json_text(event->is_saved ? event->path : NULL), "core",
	                 ch_json_text(event->is_core_saved ? event->core_path : NULL));
}

json_t *ch_json_run(const struct ch_display *display, const struct ch_run_result *run,
                    const struct ch_gates *gates)
{
	json_t *result = ch_json_result(display), *events = json_array();
	CH_FOR_EACH (event, &run->events)
		json_array_append_new(events, json_event(event));
	json_object_update_new(result, json_pack("{si sb so so}", "status", run->status, "timed_out",
	                                         (int)run->timed_out, "snapshots", events, "gates",
	                                         ch_json_gates(gates)));
	return result;
}
