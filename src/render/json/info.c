#include "src/render/json/info.h"

#include "src/query/totals.h"
#include "src/render/json/account.h"
#include "src/render/json/json.h"

static json_t *json_name(const struct ch_snapshot *snapshot, ch_name name)
{
	return ch_json_text(ch_snapshot_text(snapshot, name));
}

json_t *ch_json_frame(const struct ch_snapshot *snapshot, const struct ch_snapshot_frame *frame)
{
	json_t *row =
	    json_pack("{so sb}", "pc", ch_json_address(frame->pc), "inlined", (int)frame->inlined);
	json_object_set_new(row, "function", json_name(snapshot, frame->function));
	json_object_set_new(row, "file", json_name(snapshot, frame->file));
	json_object_set_new(row, "line", ch_json_unless_zero(frame->line));
	json_object_set_new(row, "module", json_name(snapshot, frame->module));
	return row;
}

json_t *ch_json_threads(const struct ch_display *display, const struct ch_snapshot *snapshot)
{
	json_t *threads = json_array();
	CH_FOR_EACH (thread, &snapshot->threads) {
		json_t *frames = json_array();
		for (size_t i = 0; i < ch_display_limit(display, thread->frames.count); i++)
			json_array_append_new(frames, ch_json_frame(snapshot, &thread->frames.items[i]));
		json_array_append_new(
		    threads, json_pack("{so so}", "id", ch_json_unless_zero(thread->id), "frames", frames));
	}
	return threads;
}

static json_t *json_module(const struct ch_snapshot *snapshot,
                           const struct ch_snapshot_module *module)
{
	return json_pack("{so so so so ss?}", "path", json_name(snapshot, module->path), "build_id",
	                 json_name(snapshot, module->build_id), "start", ch_json_address(module->start),
	                 "end", ch_json_address(module->end), "debug", ch_debug_names[module->debug]);
}

json_t *ch_json_process(const struct ch_display *display, const struct ch_snapshot *snapshot)
{
	json_t *result = ch_json_totals(display, snapshot);
	json_object_set_new(result, "format", json_name(snapshot, snapshot->format));
	json_object_set_new(result, "cpu", json_name(snapshot, snapshot->cpu));
	json_object_set_new(result, "program", json_name(snapshot, snapshot->program));
	json_object_set_new(result, "pid", ch_json_unless_zero(snapshot->pid));
	json_object_set_new(result, "signal", ch_json_unless_zero(snapshot->signal));
	json_object_set_new(result, "exception_code", ch_json_unless_zero(snapshot->exception_code));
	json_object_set_new(result, "exception", json_name(snapshot, snapshot->exception_name));
	json_object_set_new(result, "fault_address",
	                    snapshot->has_fault_address ? ch_json_address(snapshot->fault_address)
	                                                : json_null());
	json_object_set_new(result, "memory", ch_json_account(snapshot));
	json_t *modules = json_array();
	CH_FOR_EACH (module, &snapshot->modules)
		json_array_append_new(modules, json_module(snapshot, module));
	json_object_set_new(result, "modules", modules);
	return result;
}

json_t *ch_json_info(const struct ch_display *display, const struct ch_snapshot *snapshot)
{
	json_t *result = ch_json_process(display, snapshot);
	json_object_set_new(result, "threads", ch_json_threads(display, snapshot));
	return result;
}
