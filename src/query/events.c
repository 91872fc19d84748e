#include "src/query/events.h"

#include <string.h>

const char *const ch_cause_names[] = {
    [CH_CAUSE_CRASH] = "crash", [CH_CAUSE_EXIT] = "exit",      [CH_CAUSE_TIMEOUT] = "timeout",
    [CH_CAUSE_RSS] = "rss",     [CH_CAUSE_INTERVAL] = "every",
};

char *ch_event_headline(const struct ch_event *event)
{
	static const char *const events[] = {[CH_CAUSE_EXIT] = "exited",
	                                     [CH_CAUSE_TIMEOUT] = "ran out of time",
	                                     [CH_CAUSE_RSS] = "grew past --rss-over",
	                                     [CH_CAUSE_INTERVAL] = "is running"};
	if (event->cause == CH_CAUSE_CRASH)
		return ch_format("%s (pid %d) crashed with signal %d (%s)", event->program, event->pid,
		                 event->signal, strsignal(event->signal));
	return ch_format("%s (pid %d) %s", event->program, event->pid, events[event->cause]);
}

void ch_event_release(struct ch_event *event)
{
	free(event->program);
	free(event->path);
	free(event->core_path);
}

void ch_run_result_release(struct ch_run_result *result)
{
	CH_FOR_EACH (event, &result->events)
		ch_event_release(event);
	CH_ARRAY_RELEASE(&result->events);
}
