// A plant controller: a tree of devices told apart by integer tags, and tasks with dependencies.
#include <stddef.h>

#include "truth.h"

#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
#define DEV_BUS 1
#define DEV_SENSOR 2
#define DEV_VALVE 3
#define DEV_MOTOR 4
#define TASKS 500

struct list {
	struct list *next, *prev;
};

struct device {
	int type;
	char *name;
	struct device *parent;
	struct list sibling;
};

struct bus {
	struct device dev;
	struct list children;
};

struct sensor {
	struct device dev;
	float *samples;
	unsigned sample_count;
	char *unit;
};

struct valve {
	struct device dev;
	double opening;
	struct sensor *feedback;
	char *fault;
};

typedef struct {
	double speed, seconds;
} ramp_t;

struct motor {
	struct device dev;
	unsigned ramp_count;
	ramp_t *ramps;
};

struct edge {
	struct task *waiter;
	struct edge *next;
};

typedef struct task {
	unsigned id, blockers;
	char *title;
	struct device *target;
	struct edge *waiters;
	struct list ready;
} task_t;

struct scheduler {
	task_t **tasks;
	size_t capacity;
	struct list ready;
};

struct bus g_root;
struct scheduler *g_scheduler;
static uint64_t seed = 97;

static unsigned roll(unsigned limit)
{
	return truth_random(&seed, limit);
}

static void list_append(struct list *head, struct list *node)
{
	*node = (struct list){head, head->prev};
	head->prev->next = node;
	head->prev = node;
}

static void list_remove(struct list *node)
{
	node->prev->next = node->next;
	node->next->prev = node->prev;
	node->next = node->prev = node;
}

static void *attach(struct bus *bus, int type, size_t size, const char *tag)
{
	struct device *dev = truth_calloc(1, size, tag, "g_root.children | g_root > children");
	char name[32];
	snprintf(name, sizeof(name), "%s-%u", tag, roll(10000));
	dev->type = type;
	dev->name = truth_strdup(name, "g_root > dev.name");
	dev->parent = &bus->dev;
	list_append(&bus->children, &dev->sibling);
	return dev;
}

static void probe(struct bus *bus, int depth)
{
	struct sensor *last = NULL;
	bus->children.next = bus->children.prev = &bus->children;
	for (int i = 0; depth < 3 && i < 4; i++)
		probe(attach(bus, DEV_BUS, sizeof(struct bus), "bus"), depth + 1);
	for (unsigned left = 4 + roll(8); left; left--) {
		int type = DEV_SENSOR + roll(3);
		if (type == DEV_SENSOR) {
			last = attach(bus, type, sizeof(*last), "sensor");
			last->sample_count = 8 + roll(40);
			last->samples =
			    truth_malloc(last->sample_count * sizeof(float), "float[]", "g_root > samples");
			for (unsigned i = 0; i < last->sample_count; i++)
				last->samples[i] = (float)roll(1000) / 10;
			last->unit = truth_strdup(roll(2) ? "kPa" : "degC", "g_root > unit");
		} else if (type == DEV_VALVE) {
			struct valve *valve = attach(bus, type, sizeof(*valve), "valve");
			valve->feedback = last;
		} else {
			struct motor *motor = attach(bus, type, sizeof(*motor), "motor");
			motor->ramp_count = 2 + roll(4);
			motor->ramps =
			    truth_calloc(motor->ramp_count, sizeof(ramp_t), "ramp_t[]", "g_root > ramps");
		}
	}
}

static struct device *pick(struct bus *bus)
{
	struct list *at = bus->children.next;
	for (unsigned skip = roll(8); skip && at->next != &bus->children; skip--)
		at = at->next;
	struct device *dev = container_of(at, struct device, sibling);
	return dev->type == DEV_BUS ? pick((struct bus *)dev) : dev;
}

static void operate(struct device *dev)
{
	if (dev->type == DEV_SENSOR) {
		struct sensor *sensor = (struct sensor *)dev;
		sensor->samples = truth_realloc(sensor->samples, ++sensor->sample_count * sizeof(float),
		                                "float[]", "g_root > samples");
		sensor->samples[sensor->sample_count - 1] = (float)roll(100);
	} else if (dev->type == DEV_VALVE) {
		struct valve *valve = (struct valve *)dev;
		valve->opening = roll(100) / 100.0;
		truth_free(valve->fault);
		valve->fault = roll(2) ? NULL : truth_strdup("stem is sticking", "g_root > fault");
	} else {
		struct motor *motor = (struct motor *)dev;
		motor->ramps[roll(motor->ramp_count)] = (ramp_t){roll(3000), 1 + roll(9)};
	}
}

static void submit(struct scheduler *scheduler, unsigned id)
{
	task_t *task = truth_calloc(1, sizeof(*task), "task", "g_scheduler > tasks");
	task->id = id;
	task->target = pick(&g_root);
	task->title =
	    truth_strdup(roll(2) ? "calibrate" : "run the weekly self-test", "g_scheduler > title");
	task->ready.next = task->ready.prev = &task->ready;
	for (unsigned left = roll(4); left; left--) {
		task_t *before = scheduler->tasks[roll(TASKS)];
		if (!before)
			continue;
		struct edge *edge = truth_malloc(sizeof(*edge), "edge", "g_scheduler > waiters");
		*edge = (struct edge){task, before->waiters};
		before->waiters = edge;
		task->blockers++;
	}
	scheduler->tasks[id] = task;
	if (!task->blockers)
		list_append(&scheduler->ready, &task->ready);
}

__attribute__((noinline)) static unsigned run_next(struct scheduler *scheduler)
{
	task_t *task = container_of(scheduler->ready.next, task_t, ready);
	unsigned id = task->id;
	list_remove(&task->ready);
	operate(task->target);
	for (struct edge *edge = task->waiters, *next; edge; edge = next) {
		next = edge->next;
		if (--edge->waiter->blockers == 0)
			list_append(&scheduler->ready, &edge->waiter->ready);
		truth_free(edge);
	}
	scheduler->tasks[id] = NULL;
	truth_free(task->title);
	truth_free(task);
	return id;
}

int main(void)
{
	g_root.dev.type = DEV_BUS;
	probe(&g_root, 0);
	g_scheduler = truth_malloc(sizeof(*g_scheduler), "scheduler", "g_scheduler");
	g_scheduler->capacity = TASKS;
	g_scheduler->tasks = truth_calloc(TASKS, sizeof(task_t *), "task *[]", "g_scheduler > tasks");
	g_scheduler->ready.next = g_scheduler->ready.prev = &g_scheduler->ready;
	for (unsigned id = 0; id < TASKS; id++)
		submit(g_scheduler, id);
	for (int i = 0; i < 2000; i++)
		submit(g_scheduler, run_next(g_scheduler));
	truth_dump();
}
