#include "rules.h"

struct redirect_action {
	struct action base;
	char *location;
	int status;
};

struct throttle_action {
	struct action base;
	unsigned *window;
	size_t seconds;
};

static void redirect_destroy(struct action *action)
{
	struct redirect_action *redirect = (struct redirect_action *)action;
	truth_free(redirect->location);
	truth_free(redirect);
}

static void throttle_destroy(struct action *action)
{
	struct throttle_action *throttle = (struct throttle_action *)action;
	truth_free(throttle->window);
	truth_free(throttle);
}

static void deny_destroy(struct action *action)
{
	truth_free(action);
}

static const struct action_ops redirect_ops = {"redirect", redirect_destroy};
static const struct action_ops throttle_ops = {"throttle", throttle_destroy};
static const struct action_ops deny_ops = {"deny", deny_destroy};

struct action *action_parse(uint64_t *seed)
{
	const char *owner = "active_rules > action";
	unsigned choice = truth_random(seed, 3);
	if (choice == 0) {
		struct redirect_action *a = truth_malloc(sizeof(*a), "redirect_action", owner);
		a->base = (struct action){&redirect_ops, 0};
		a->location = truth_strdup("https://example.org/login", "active_rules > location");
		a->status = 302;
		return &a->base;
	}
	if (choice == 1) {
		struct throttle_action *a = truth_malloc(sizeof(*a), "throttle_action", owner);
		a->base = (struct action){&throttle_ops, 0};
		a->seconds = 10 + truth_random(seed, 50);
		a->window =
		    truth_calloc(a->seconds, sizeof(unsigned), "unsigned int[]", "active_rules > window");
		return &a->base;
	}
	struct action *deny = truth_malloc(sizeof(*deny), "action", owner);
	*deny = (struct action){&deny_ops, 0};
	return deny;
}
