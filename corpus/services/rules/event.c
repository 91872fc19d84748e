#include "rules.h"

struct login_event {
	struct event header;
	char *user;
};

struct request_event {
	struct event header;
	uint64_t bytes_in, bytes_out;
	char *url;
	uint16_t status;
};

void event_record(ruleset_t *set, uint64_t *seed)
{
	struct event *event;
	if (truth_random(seed, 3) == 0) {
		struct login_event *login =
		    truth_malloc(sizeof(*login), "login_event", "active_rules > events");
		*login = (struct login_event){{.type = EVENT_LOGIN},
		                              truth_strdup("operator", "active_rules > user")};
		event = &login->header;
	} else {
		struct request_event *request =
		    truth_malloc(sizeof(*request), "request_event", "active_rules > events");
		*request = (struct request_event){
		    {.type = EVENT_REQUEST}, 410, 5120, truth_strdup("/api/v2", "active_rules > url"), 200};
		event = &request->header;
	}
	event->time = truth_random(seed, 86400);
	*(set->events ? &set->last_event->next : &set->events) = event;
	set->last_event = event;
}

void event_expire(ruleset_t *set)
{
	struct event *event = set->events;
	set->events = event->next;
	if (event->type == EVENT_LOGIN)
		truth_free(((struct login_event *)event)->user);
	else
		truth_free(((struct request_event *)event)->url);
	truth_free(event);
}
